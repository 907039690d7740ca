package resource

import "github.com/aksle-dev/aksle/internal/arm"

// MemberType is the type of the record that each live server keeps under its lease.
const MemberType = "member"

// Member is a live server.
type Member struct {
	ID string `json:"id"`
	// Peer is where other servers reach it.
	Peer string `json:"peer,omitempty"`
	// Host is the name under which clients reach it.
	Host string `json:"host,omitempty"`
	// Memory is its budget in bytes, by which clusters are shared out.
	Memory int64 `json:"memory,omitempty"`
}

func memberID(id string) arm.ID { return arm.ID("/members/" + id) }

func (m Member) record() *Record {
	record := &Record{ID: memberID(m.ID), Type: MemberType}
	record.SetPrivate(m)
	return record
}

// Member returns a live server, or nil.
func (v *View) Member(id string) *Member {
	if record := v.Get(memberID(id)); record != nil {
		return Peek[Member](record)
	}
	return nil
}
