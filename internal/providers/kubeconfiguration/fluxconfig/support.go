package fluxconfig

// What becomes of each top-level property, for docs/compatibility.md. Those not listed are only stored.

const (
	actedOn  = "Acted on."
	reported = "Reported."
)

var fluxSupport = map[string]string{
	"azureBlob":                      "Acted on, with an account key or a SAS. Other sign-ins make the source not ready.",
	"bucket":                         actedOn,
	"complianceState":                reported,
	"configurationProtectedSettings": "Acted on: credentials, and a Secret in the cluster. Never returned.",
	"errorMessage":                   reported,
	"gitRepository":                  "Acted on. A `provider` other than `Generic` makes the source not ready.",
	"kustomizations":                 actedOn,
	"namespace":                      actedOn,
	"ociRepository":                  "Acted on. `verify`, `useWorkloadIdentity` and `serviceAccountName` make the source not ready.",
	"provisioningState":              reported,
	"reconciliationWaitDuration":     actedOn,
	"repositoryPublicKey":            reported,
	"scope":                          actedOn,
	"sourceKind":                     actedOn,
	"sourceSyncedCommitId":           reported,
	"sourceUpdatedAt":                reported,
	"statusUpdatedAt":                reported,
	"statuses":                       "Reported, for the first 200 objects.",
	"suspend":                        actedOn,
	"waitForReconciliation":          actedOn,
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
