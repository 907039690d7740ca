package offer

import (
	"fmt"
	"testing"
)

func TestSizes(t *testing.T) {
	for name, want := range map[string]string{
		"Standard_DS2_v2": "2 7 0 false 86", "standard_d4ds_v5": "4 16 0 false 150", "Standard_D4lds_v5": "4 8 0 false 150",
		"Standard_D8ps_v6": "8 32 0 true 0", "Standard_E32-8s_v3": "8 256 0 false 800", "Standard_B2s": "2 4 0 false 30",
		"Standard_B4ms": "4 16 0 false 30", "Standard_F72s_v2": "72 144 0 false 1152", "Standard_A2m_v2": "2 16 0 false 0",
		"Standard_D13_v2_Promo": "8 56 0 false 0", "Standard_NC64as_T4_v3": "64 448 4 false 1408", "Standard_NC12": "12 112 2 false 0",
		"Standard_D3_v3": "", "Standard_Q2_v1": "", "D2s_v3": "", "Standard_E4-8s_v3": "", "Standard_D0_v5": "",
	} {
		got := ""
		if size, ok := ParseSize(name); ok {
			got = fmt.Sprint(size.Cores, size.MemoryGiB, size.GPUs, size.Arm, size.LocalGB)
		}
		if got != want {
			t.Errorf("%s: cores, GiB, GPUs, Arm and local GB are %q, want %q", name, got, want)
		}
	}
}
