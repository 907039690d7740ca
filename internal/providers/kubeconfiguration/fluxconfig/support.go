package fluxconfig

// What becomes of each top-level property, for docs/compatibility.md. Those not listed are only stored.

const (
	actedOn  = "Acted on."
	reported = "Reported."
)

var fluxSupport = map[string]string{
	"azureBlob":                      "Acted on. With a service principal or managed identity, it is fetched without one, with a notice.",
	"bucket":                         actedOn,
	"complianceState":                reported,
	"configurationProtectedSettings": "Acted on: credentials, and a Secret in the cluster. Never returned.",
	"errorMessage":                   reported,
	"gitRepository": "Acted on. The `provider` `Azure` fetches without an identity, with a notice; " +
		"`GitHub` makes the source not ready.",
	"kustomizations": actedOn,
	"namespace":      actedOn,
	"ociRepository": "Acted on. `verify` makes the source not ready; `useWorkloadIdentity` fetches " +
		"without an identity, with a notice.",
	"provisioningState":          reported,
	"reconciliationWaitDuration": actedOn,
	"repositoryPublicKey":        reported,
	"scope":                      actedOn,
	"sourceKind":                 actedOn,
	"sourceSyncedCommitId":       reported,
	"sourceUpdatedAt":            reported,
	"statusUpdatedAt":            reported,
	"statuses":                   "Reported, for the first 200 objects.",
	"suspend":                    actedOn,
	"waitForReconciliation":      actedOn,
}

var sourceControlSupport = map[string]string{
	"complianceStatus":               reported,
	"configurationProtectedSettings": "Acted on: credentials. Never returned.",
	"enableHelmOperator":             "Starts nothing; the status warns of that.",
	"operatorNamespace":              actedOn,
	"operatorParams":                 "Acted on: branch, paths, intervals, timeouts and garbage collection.",
	"operatorScope":                  actedOn,
	"operatorType":                   actedOn,
	"provisioningState":              reported,
	"repositoryPublicKey":            reported,
	"repositoryUrl":                  actedOn,
	"sshKnownHostsContents":          actedOn,
}
