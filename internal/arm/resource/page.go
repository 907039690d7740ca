package resource

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"strconv"

	"github.com/aksle-dev/aksle/internal/arm"
)

const (
	pageItems = 100
	pageBytes = 3 << 20 // with one more item of the largest size, that stays within ARM's 8 MB
)

var pageInvalid = arm.NewRule("page-parameter", 400, "InvalidParameter", arm.Inferred,
	"`$top` is not a positive number, or `$skipToken` is not from a `nextLink`.")

// Page is one page of a list whose items come in order of id.
type Page struct {
	// After is the last id of the page before.
	After arm.ID

	call  *Call
	limit int
	count int
	items []byte
	last  arm.ID
	more  bool
}

// NewPage reads $top and $skipToken.
func NewPage(call *Call) (*Page, error) {
	p := &Page{call: call, limit: pageItems}
	if text := call.Query.Get("$top"); text != "" {
		top, err := strconv.Atoi(text)
		if err != nil || top < 1 {
			return nil, pageInvalid.Refuse("$top", "$top is %q; it must be a positive whole number.", text)
		}
		p.limit = min(top, 10*pageItems)
	}
	after, err := base64.RawURLEncoding.DecodeString(call.Query.Get("$skipToken"))
	if err != nil || len(after) > 0 && after[0] != '/' {
		return nil, pageInvalid.Refuse("$skipToken", "$skipToken is not one that this server gave out. Follow nextLink as it is.")
	}
	p.After = arm.ID(after)
	return p, nil
}

// Add appends an item and reports true, or reports false when the page is full.
func (p *Page) Add(id arm.ID, item func() json.RawMessage) bool {
	if p.more = p.count == p.limit || len(p.items) > pageBytes; p.more {
		return false
	}
	if p.count++; p.count > 1 {
		p.items = append(p.items, ',')
	}
	p.items, p.last = append(p.items, item()...), id
	return true
}

// AddValue is Add for an item that is not yet encoded.
func (p *Page) AddValue(id arm.ID, item any) bool {
	return p.Add(id, func() json.RawMessage {
		data, _ := json.Marshal(item) // our own values always encode
		return data
	})
}

// Empty reports whether the whole list has been empty so far.
func (p *Page) Empty() bool { return p.count == 0 && p.After == "" }

// JSON is the page's response.
func (p *Page) JSON() json.RawMessage {
	body := append(append([]byte(`{"value":[`), p.items...), ']')
	if p.more {
		query := maps.Clone(p.call.Query)
		query.Set("$skipToken", base64.RawURLEncoding.EncodeToString([]byte(p.last.Key())))
		link, _ := json.Marshal(p.call.Endpoint + p.call.Path + "?" + query.Encode())
		body = append(append(body, `,"nextLink":`...), link...)
	}
	return append(body, '}')
}
