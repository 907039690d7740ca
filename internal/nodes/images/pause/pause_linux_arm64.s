#include "textflag.h"

#define SYS_rt_sigaction 134
#define SYS_ppoll 73
#define SIGCHLD 17
#define SIG_IGN 1

// The program is copied elsewhere, so it may name no other symbol.
TEXT program<>(SB), NOSPLIT|NOFRAME, $0
	// A sigaction on the stack: its mask and restorer, then its flags and handler.
	MOVD  $SIG_IGN, R0
	STP.W (ZR, ZR), -16(RSP)
	STP.W (R0, ZR), -16(RSP)

	// rt_sigaction(SIGCHLD, that, NULL, the size of a mask)
	MOVD $SIGCHLD, R0
	MOVD RSP, R1
	MOVD $0, R2
	MOVD $8, R3
	MOVD $SYS_rt_sigaction, R8
	SVC

sleep:
	// ppoll(NULL, 0, NULL, NULL), since arm64 has no pause.
	MOVD $0, R0
	MOVD $0, R1
	MOVD $0, R2
	MOVD $0, R3
	MOVD $SYS_ppoll, R8
	SVC
	B    sleep

// func entry() *byte
TEXT ·entry(SB), NOSPLIT, $0-8
	MOVD $program<>(SB), R0
	MOVD R0, ret+0(FP)
	RET
