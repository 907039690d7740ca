package images

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/aksle-dev/aksle/internal/pki"
)

// Sandbox is the image that holds a pod's namespaces open.
const Sandbox = "aksle.localhost/pause:1"

// SandboxArchive is the path at which Prepare puts that image.
func (s Store) SandboxArchive() string { return filepath.Join(s.Dir, "sandbox.tar") }

// Prepare makes the folder and the sandbox image.
func (s Store) Prepare() error {
	program, err := pauseProgram(runtime.GOARCH)
	if err != nil {
		return err
	}
	image, err := FromProgram("pause", program)
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	if err := errors.Join(os.MkdirAll(s.Dir, 0o700), tarball.Write(name.MustParseReference(Sandbox), image, &archive)); err != nil {
		return err
	}
	return pki.WriteFile(s.SandboxArchive(), archive.Bytes())
}

// FromProgram makes an image that holds and runs one static program.
func FromProgram(file string, program []byte) (v1.Image, error) {
	var files bytes.Buffer
	writer := tar.NewWriter(&files)
	err := writer.WriteHeader(&tar.Header{Name: file, Mode: 0o755, Size: int64(len(program))})
	_, written := writer.Write(program)
	if err := errors.Join(err, written, writer.Close()); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Entrypoint: []string{"/" + file}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// The sandbox's program ignores SIGCHLD, which makes the kernel collect a pod's orphans, and then sleeps until
// it is killed. As a few instructions it takes a few pages of each pod, where a Go program would take megabytes.
var (
	pauseAMD64 = []byte{
		0x6a, 0, 0x6a, 0, 0x6a, 0, 0x6a, 1, // push a sigaction whose handler is SIG_IGN
		0xbf, 17, 0, 0, 0, // mov edi, SIGCHLD
		0x48, 0x89, 0xe6, // mov rsi, rsp
		0x31, 0xd2, // xor edx, edx
		0x41, 0xba, 8, 0, 0, 0, // mov r10d, 8
		0xb8, 13, 0, 0, 0, // mov eax, rt_sigaction
		0x0f, 0x05, // syscall
		0xb8, 34, 0, 0, 0, // mov eax, pause
		0x0f, 0x05, // syscall
		0xeb, 0xf7, // jump back to pause
	}
	pauseARM64 = []uint32{
		0xd2800020, // mov x0, SIG_IGN
		0xa9bf7fff, // stp xzr, xzr, [sp, -16]!
		0xa9bf7fe0, // stp x0, xzr, [sp, -16]!
		0xd2800220, // mov x0, SIGCHLD
		0x910003e1, // mov x1, sp
		0xd2800002, // mov x2, 0
		0xd2800103, // mov x3, 8
		0xd28010c8, // mov x8, rt_sigaction
		0xd4000001, // svc 0
		0xd2800000, // mov x0, 0
		0xd2800001, // mov x1, 0
		0xd2800003, // mov x3, 0
		0xd2800928, // mov x8, ppoll
		0xd4000001, // svc 0
		0x17fffffb, // branch back to ppoll's arguments
	}
)

func pauseProgram(architecture string) ([]byte, error) {
	var code any
	var machine elf.Machine
	switch architecture {
	case "amd64":
		code, machine = pauseAMD64, elf.EM_X86_64
	case "arm64":
		code, machine = pauseARM64, elf.EM_AARCH64
	default:
		return nil, fmt.Errorf("real nodes need amd64 or arm64, not %s", architecture)
	}
	const base, headerSize, segmentSize = 0x400000, 64, 56
	size := uint64(headerSize + segmentSize + binary.Size(code))
	header := elf.Header64{
		Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT),
		Entry: base + headerSize + segmentSize, Phoff: headerSize, Ehsize: headerSize, Phentsize: segmentSize, Phnum: 1,
	}
	segment := elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: base, Filesz: size, Memsz: size, Align: 0x10000}
	var program bytes.Buffer
	for _, part := range []any{header, segment, code} {
		if err := binary.Write(&program, binary.LittleEndian, part); err != nil {
			return nil, err
		}
	}
	return program.Bytes(), nil
}
