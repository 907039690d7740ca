package aks

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var localDisabled = arm.NewRule("local-accounts-admin-credential", 400, "BadRequest", arm.Reported, "The admin credential, or an access profile, is asked for while local accounts are disabled.")

func (s *Service) listCredential(role string) func(context.Context, *resource.Call) (any, error) {
	return func(_ context.Context, c *resource.Call) (any, error) {
		kubeconfig, err := s.kubeconfig(c.Record, role)
		return arm.Doc{"kubeconfigs": []arm.Doc{{"name": role, "value": kubeconfig}}}, err
	}
}

func (s *Service) readAccessProfile(_ context.Context, c *resource.Call) (any, error) {
	if err := checkLocalAccounts(c.Record); err != nil {
		return nil, err
	}
	for role := range accountSubjects {
		if arm.Same(role, c.Args[0]) {
			kubeconfig, err := s.kubeconfig(c.Record, role)
			return arm.Doc{
				"id": spellID(c.Record.ID).Child("accessProfiles", role), "name": role, "type": namespace + "/ManagedClusters/AccessProfiles",
				"location": c.Record.Body.Text("location"), "properties": arm.Doc{"kubeConfig": kubeconfig},
			}, err
		}
	}
	return nil, arm.Invalid("roleName", "There is no role %q. The roles are %s, %s and %s.", c.Args[0], adminRole, userRole, monitoringRole)
}

func checkLocalAccounts(cluster *resource.Record) error {
	if properties(cluster).Bool("disableLocalAccounts") {
		return localDisabled.Refuse("disableLocalAccounts", "The cluster's local accounts are disabled. Fetch the user credential, which signs in through Entra.")
	}
	return nil
}

// hostOf is the name under which clients reach a cluster. Unlike its fqdn, it resolves everywhere.
func (s *Service) hostOf(cluster *resource.Record) string {
	if isPrivate(properties(cluster)) {
		return s.PrivateHost
	}
	endpoint, _ := url.Parse(s.Endpoint) // the server made it
	return endpoint.Hostname()
}

func (s *Service) kubeconfig(cluster *resource.Record, role string) ([]byte, error) {
	p, state, name := properties(cluster), clusterOf(cluster), cluster.ID.Name()
	account := state.Accounts[role]
	user := &clientcmdapi.AuthInfo{ClientCertificateData: []byte(account.Cert), ClientKeyData: []byte(account.Key), Token: account.Token}
	if disabled := checkLocalAccounts(cluster); disabled != nil && role == adminRole {
		return nil, disabled
	} else if disabled != nil || role == userRole && p.Has("aadProfile") {
		user = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1beta1", Command: s.TokenCommand, Args: []string{"token", "--server-id", audienceOf(p)},
			InteractiveMode: clientcmdapi.NeverExecInteractiveMode, InstallHint: "This kubeconfig signs in through the aksle command. Put it on your PATH.",
		}}
	}
	userName := fmt.Sprintf("%s_%s_%s", role, cluster.ID.Group(), name)
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: "https://" + net.JoinHostPort(s.hostOf(cluster), strconv.Itoa(state.Port)), CertificateAuthorityData: []byte(state.Boot.Keys.CA.Cert),
		}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{userName: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: userName}},
		CurrentContext: name,
	})
	if user.Exec == nil {
		content = hideExec(content)
	}
	return content, err
}

var valueWithExec = regexp.MustCompile(`(?m): (\S*exec\S*)$`)

// hideExec escapes the letters "exec" in YAML values. Wherever azurerm finds them, in a name or in base64,
// it takes the kubeconfig for an Entra one and drops its certificate.
func hideExec(kubeconfig []byte) []byte {
	return valueWithExec.ReplaceAllFunc(kubeconfig, func(match []byte) []byte {
		return []byte(": " + strings.ReplaceAll(strconv.Quote(string(match[2:])), "exec", `ex\x65c`))
	})
}
