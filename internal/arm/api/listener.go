package api

import "context"

type privateListenerKey struct{}

// OnPrivateListener marks the base context of the listener that only a private network reaches.
func OnPrivateListener(ctx context.Context) context.Context {
	return context.WithValue(ctx, privateListenerKey{}, true)
}

// IsPrivate reports whether a request arrived on that listener.
func IsPrivate(ctx context.Context) bool { return ctx.Value(privateListenerKey{}) != nil }
