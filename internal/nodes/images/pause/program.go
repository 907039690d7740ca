//go:build linux && (amd64 || arm64)

package pause

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"runtime"
	"unsafe"
)

// entry returns the address of the program's first instruction.
func entry() *byte

func instructions() []byte {
	start, size := uintptr(unsafe.Pointer(entry())), uintptr(0)
	for runtime.FuncForPC(start+size).Entry() == start {
		size++
	}
	return unsafe.Slice(entry(), size)
}

// Program returns a static executable for this machine: a header, one segment, and the instructions.
func Program() ([]byte, error) {
	const base, headerSize, segmentSize = 0x400000, 64, 56
	machine := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]
	code := instructions()
	size := uint64(headerSize + segmentSize + len(code))
	header := elf.Header64{
		Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT),
		Entry: base + headerSize + segmentSize, Phoff: headerSize, Ehsize: headerSize, Phentsize: segmentSize, Phnum: 1,
	}
	segment := elf.Prog64{
		Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: base, Filesz: size, Memsz: size, Align: 0x10000,
	}
	var program bytes.Buffer
	for _, part := range []any{header, segment, code} {
		if err := binary.Write(&program, binary.LittleEndian, part); err != nil {
			return nil, err
		}
	}
	return program.Bytes(), nil
}
