// Package notice describes what Aksle let pass without being able to judge it.
// A notice never stands in for a check that Aksle could make.
package notice

// Kind groups notices in a report.
type Kind string

// The kinds of notice.
const (
	// Skipped is something that Azure would have called or run, such as a webhook behind simulated pods.
	Skipped Kind = "Skipped"
	// NoOperator is a custom resource on which nothing acts.
	NoOperator Kind = "NoOperator"
	// NotEnforced is a setting or add-on that would refuse things on Azure, and refuses nothing here.
	NotEnforced Kind = "NotEnforced"
	// OnlyStored is a resource or field that is kept and returned, and has no effect.
	OnlyStored Kind = "OnlyStored"
	// Assumed is something that Aksle could not see, and took to be in order.
	Assumed Kind = "Assumed"
	// Moved is an address that Aksle had to change, as Azure never would.
	Moved Kind = "Moved"
)

// Notice is one thing that was not checked. Two with the same kind and subject are counted as one.
type Notice struct {
	Kind Kind `json:"kind"`
	// Subject names what it is about, such as "ValidatingWebhookConfiguration/ingress-nginx".
	Subject string `json:"subject"`
	// Message is a sentence or two that end with the remedy. It holds no secret.
	Message string `json:"message"`
}

// Sink records notices about one resource. It does not block.
type Sink func(Notice)
