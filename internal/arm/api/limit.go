package api

import (
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"github.com/aksle-dev/aksle/internal/arm"
)

// Limiter keeps a token bucket for each of the keys seen last.
type Limiter struct {
	perSecond float64
	burst     int

	mu      sync.Mutex
	buckets *lru.Cache
}

// NewLimiter allows each key a burst, refilled at a rate.
func NewLimiter(perSecond float64, burst int) *Limiter {
	return &Limiter{perSecond: perSecond, burst: burst, buckets: lru.New(1 << 16)}
}

func (l *Limiter) bucket(key string) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket, ok := l.buckets.Get(key)
	if !ok {
		bucket = rate.NewLimiter(rate.Limit(l.perSecond), l.burst)
		l.buckets.Add(key, bucket)
	}
	return bucket.(*rate.Limiter)
}

// Wait says how long a key must wait for its next token, and takes none.
func (l *Limiter) Wait(key string) time.Duration {
	return time.Duration(max(1-l.bucket(key).Tokens(), 0) / l.perSecond * float64(time.Second))
}

// Take reports whether the key had a token.
func (l *Limiter) Take(key string) bool { return l.bucket(key).Allow() }

// SetRetryAfter rounds a wait up to whole seconds.
func SetRetryAfter(w http.ResponseWriter, wait time.Duration) {
	w.Header().Set("Retry-After", strconv.Itoa(max(int(math.Ceil(wait.Seconds())), 1)))
}

func (x *exchange) throttle() error {
	if x.Limiter == nil || x.Limiter.Take(x.Caller.ObjectID) {
		return nil
	}
	refusal := arm.Errorf(http.StatusTooManyRequests, "TooManyRequests", "The client %q has sent more than its limit of %g requests a second.", x.Caller.Name, x.Limiter.perSecond)
	refusal.RetryAfter = x.Limiter.Wait(x.Caller.ObjectID)
	return refusal
}
