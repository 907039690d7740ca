package plaintext

import "testing"

func TestClean(t *testing.T) {
	for saved, want := range map[string]string{
		"":                             "",
		"a":                            "a",
		"é\nb":                         "é\nb",
		"\ufeffé\r\nb":                 "é\nb",
		"\xff\xfe\xe9\x00\r\x00\n\x00": "é\n",
		"\xfe\xff\x00\xe9\x00\r\x00\n": "é\n",
		"\xff\xfea\x00b":               "a\ufffd",
		"\xe9 is not UTF-8":            "\xe9 is not UTF-8",
	} {
		if got := string(Clean([]byte(saved))); got != want {
			t.Errorf("%q gave %q, want %q", saved, got, want)
		}
	}
}
