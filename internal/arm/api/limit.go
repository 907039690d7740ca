package api

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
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
