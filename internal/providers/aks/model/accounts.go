package model

import (
	"crypto/rand"
	"time"

	"github.com/aksle-dev/aksle/internal/pki"
)

// Account is a local credential. It is stored, so that every request for it gives the same kubeconfig.
type Account struct {
	pki.Pair
	Token string `json:"token"`
}

// The roles that have local credentials.
const (
	AdminRole      = "clusterAdmin"
	UserRole       = "clusterUser"
	MonitoringRole = "clusterMonitoringUser"
)

// As on AKS, the user is an administrator too until the cluster uses Entra.
var AccountSubjects = map[string]pki.Subject{
	AdminRole:      {Name: "masterclient", Groups: []string{"system:masters"}},
	UserRole:       {Name: "masterclient", Groups: []string{"system:masters"}},
	MonitoringRole: {Name: MonitoringRole},
}

// IssueAccounts makes the missing accounts, and renews the certificates that are due.
func (c *Setup) IssueAccounts() (err error) {
	if c.Accounts == nil {
		c.Accounts = map[string]Account{}
	}
	for role, subject := range AccountSubjects {
		current := c.Accounts[role]
		if current.Token == "" {
			current.Token = rand.Text() + rand.Text()
		}
		if current.Due(time.Now()) {
			if current.Pair, err = c.Boot.Keys.AccountsCA.Issue(subject); err != nil {
				return err
			}
		}
		c.Accounts[role] = current
	}
	return nil
}
