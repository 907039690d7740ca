package pki

import (
	"testing"
	"time"
)

func TestCertificatesRenewBeforeTheyExpire(t *testing.T) {
	authority, err := NewAuthority("test")
	if err != nil {
		t.Fatal(err)
	}
	renewing := &Renewing{Authority: authority, Subject: Subject{Name: "leaf"}}
	first, _ := renewing.At(time.Now())
	if again, _ := renewing.At(time.Now().Add(leafLifetime / 2)); again != first {
		t.Error("renewed with half its life left")
	}
	if later, _ := renewing.At(time.Now().Add(leafLifetime * 3 / 4)); later == first {
		t.Error("not renewed with a quarter of its life left")
	}
	pair, _ := authority.Issue(Subject{Name: "leaf"})
	if pair.Due(time.Now()) || !pair.Due(time.Now().Add(leafLifetime*3/4)) || !(Pair{}).Due(time.Now()) {
		t.Error("Due must hold for an old or missing certificate, and for no other")
	}
}
