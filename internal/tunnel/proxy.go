package tunnel

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Proxy passes on requests for a Kubernetes API, watches and upgraded connections too.
// If the next hop fails, the caller is told what is unreachable, and why.
func Proxy(transport http.RoundTripper, unreachable string, rewrite func(*httputil.ProxyRequest)) http.Handler {
	return &httputil.ReverseProxy{
		Transport: transport, Rewrite: rewrite, BufferPool: &buffers, ErrorLog: log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			Refuse(w, http.StatusServiceUnavailable, unreachable+": "+err.Error())
		},
	}
}

// DropIdentity removes every header, other than Authorization, with which a caller could claim to be someone.
func DropIdentity(header http.Header) {
	for name := range header {
		for _, prefix := range []string{"impersonate-", "x-remote-", "aksle-", "cookie"} {
			if strings.HasPrefix(strings.ToLower(name), prefix) {
				delete(header, name)
			}
		}
	}
}

// Refuse answers as an API server would, so that kubectl shows the message.
func Refuse(w http.ResponseWriter, code int32, message string) {
	// While it discovers the API, kubectl shows warnings but not the bodies of errors.
	if warning, err := utilnet.NewWarningHeader(299, "", message); err == nil {
		w.Header().Set("Warning", warning)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(code))
	_ = json.NewEncoder(w).Encode(metav1.Status{ // fails only when the client has gone
		TypeMeta: metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}, Status: metav1.StatusFailure,
		Code: code, Reason: metav1.StatusReason(strings.ReplaceAll(http.StatusText(int(code)), " ", "")), Message: message,
	})
}

type copyBuffer = [32 << 10]byte

type bufferPool struct{ pool sync.Pool }

var buffers = bufferPool{sync.Pool{New: func() any { return new(copyBuffer) }}}

func (p *bufferPool) Get() []byte       { return p.pool.Get().(*copyBuffer)[:] }
func (p *bufferPool) Put(buffer []byte) { p.pool.Put((*copyBuffer)(buffer)) }
