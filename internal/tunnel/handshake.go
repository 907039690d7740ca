package tunnel

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"strings"
	"time"
)

// An agent opens a WebSocket at AgentPath. The server sends a Challenge, the agent a Hello, the server a Verdict,
// each as one JSON message. From then on the socket carries a Session.
const (
	AgentPath = "/arc/agent"
	// Protocol is the WebSocket's subprotocol. It changes when old agents can no longer be served.
	Protocol         = "v2.agent.aksle.dev"
	HandshakeTimeout = 20 * time.Second
	// MaxMessage bounds, in bytes, each message of the handshake and each report.
	MaxMessage = 8 << 10
)

// An agent repeats its report at least every Heartbeat. After Silence without one, it counts as gone.
const (
	Heartbeat = 10 * time.Second
	Silence   = 40 * time.Second
)

// Challenge is good for one connection only, so a proof cannot be used again.
type Challenge struct {
	Nonce string `json:"nonce"`
}

// Hello names the agent's cluster, and proves that the agent has its key.
type Hello struct {
	Cluster string `json:"cluster"`
	Proof   []byte `json:"proof"`
	Report  Report `json:"report"`
}

// Verdict accepts the agent, unless it holds a refusal.
type Verdict struct {
	Refusal string `json:"refusal,omitempty"`
}

// Report is what an agent knows of itself and its cluster.
type Report struct {
	AgentVersion      string `json:"agentVersion"`
	KubernetesVersion string `json:"kubernetesVersion"`
	Distribution      string `json:"distribution"`
	Infrastructure    string `json:"infrastructure"`
	Nodes             uint32 `json:"nodes"`
	Cores             uint32 `json:"cores"`
}

// NewChallenge makes a challenge that has never been used.
func NewChallenge() Challenge { return Challenge{Nonce: rand.Text()} }

// Prove answers the challenge for one cluster.
func (c Challenge) Prove(cluster string, key *rsa.PrivateKey) ([]byte, error) {
	return rsa.SignPSS(rand.Reader, key, crypto.SHA256, c.digest(cluster), nil)
}

// ProvedBy reports whether the hello answers this challenge with the key's private half.
func (c Challenge) ProvedBy(hello Hello, key *rsa.PublicKey) bool {
	return rsa.VerifyPSS(key, crypto.SHA256, c.digest(hello.Cluster), hello.Proof, nil) == nil
}

// digest begins with the protocol's name, so that a server cannot have the key sign anything else.
func (c Challenge) digest(cluster string) []byte {
	sum := sha256.Sum256([]byte(Protocol + "\n" + strings.ToLower(cluster) + "\n" + c.Nonce))
	return sum[:]
}
