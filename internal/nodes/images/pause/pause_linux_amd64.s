#include "textflag.h"

#define SYS_rt_sigaction 13
#define SYS_pause 34
#define SIGCHLD 17
#define SIG_IGN 1

// The program is copied elsewhere, so it may name no other symbol.
TEXT program<>(SB), NOSPLIT|NOFRAME, $0
	// A sigaction on the stack: its mask, restorer, flags and handler.
	PUSHQ $0
	PUSHQ $0
	PUSHQ $0
	PUSHQ $SIG_IGN

	// rt_sigaction(SIGCHLD, that, NULL, the size of a mask)
	MOVQ $SIGCHLD, DI
	MOVQ SP, SI
	MOVQ $0, DX
	MOVQ $8, R10
	MOVQ $SYS_rt_sigaction, AX
	SYSCALL

sleep:
	MOVQ $SYS_pause, AX
	SYSCALL
	JMP  sleep

// func entry() *byte
TEXT ·entry(SB), NOSPLIT, $0-8
	LEAQ program<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
