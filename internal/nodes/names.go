package nodes

// Labels that Aksle gives a meaning, when they are "true".
const (
	// SimulatedLabel is on nodes that run no containers.
	SimulatedLabel = "aksle.dev/simulated"
	// StandInLabel is on the pods of AKS's own workloads and add-ons, which take their room and run on no kind of node.
	// On an IngressClass or a GatewayClass it says that the class is an add-on's.
	StandInLabel = "aksle.dev/stand-in"
)

// Annotations of nodes.
const (
	// FirstPodIPsAnnotation holds Node.FirstPodIPs, joined by commas.
	FirstPodIPsAnnotation = "aksle.dev/first-pod-ips"
	// UnsafeSysctlsAnnotation holds Node.UnsafeSysctls, joined by spaces.
	UnsafeSysctlsAnnotation = "aksle.dev/unsafe-sysctls"
	// managedAnnotation lists the labels and taints that the pool gave a node, so that those of users are left alone.
	managedAnnotation = "aksle.dev/managed"
	downAnnotation    = "aksle.dev/down"
)

// LadderAnnotation, on a stand-in Deployment, raises its replicas from 2 as the cluster grows. "8:3 16:4" says three
// from 8 nodes on, and four from 16.
const LadderAnnotation = "aksle.dev/replicas-by-nodes"

// The drivers whose claims are provisioned.
const (
	DiskDriver = "disk.csi.azure.com"
	FileDriver = "file.csi.azure.com"
	BlobDriver = "blob.csi.azure.com"
)

// SimulatedMessage is what a simulated node says of itself.
const SimulatedMessage = "This node is simulated by Aksle: its pods are reported as running, but no container runs."
