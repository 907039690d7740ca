package controlplane

import (
	"strings"
	"testing"
	"time"
)

func TestARotatedTokenKeyLastsADay(t *testing.T) {
	keys, err := NewKeys()
	first, now := keys.ServiceAccount, time.Now()
	if err != nil || keys.RotateServiceAccount(now) != nil {
		t.Fatal("no keys", err)
	}
	for after, want := range map[time.Duration]bool{0: true, 24*time.Hour - time.Second: true, 24 * time.Hour: false} {
		accepted := keys.At(now.Add(after)).TokenKeys()
		if strings.Contains(accepted, first) != want || !strings.Contains(accepted, keys.ServiceAccount) {
			t.Errorf("after %v, want the new key, and the old one: %v", after, want)
		}
	}
	if err := keys.Rotate(); err != nil || keys.At(now).TokenKeys() != keys.ServiceAccount {
		t.Error("an old key outlasts the rotation of all", err)
	}
}
