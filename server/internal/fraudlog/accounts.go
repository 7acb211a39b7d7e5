package fraudlog

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/input"
)

// The slots of an account's row.
const (
	slotAccountID = iota
	slotOwner
)

func accountsSchema(format AccountsFormat) *schema {
	return newSchema("accounts", format.Columns,
		column{name: "id", aliases: []string{"accountid", "account"}, required: true},
		column{name: "owner_id", aliases: []string{"owner", "customerid"}, required: true},
	)
}

// LoadAccounts replaces the accounts table. On an error the old table stays, since rules would
// misjudge transfers by part of one.
func (d *Detector) LoadAccounts(table io.Reader) error {
	accounts := map[string]any{}
	err := readTable(table, d.accountColumns, func(line int, r *row, unreadable error) error {
		if unreadable == nil {
			unreadable = addAccount(accounts, r)
		}
		if unreadable == nil || errors.Is(unreadable, errNotARow) {
			return nil
		}
		return &input.LineError{Line: line, Cause: unreadable}
	})
	if err != nil {
		return err
	}
	if len(accounts) == 0 {
		return errors.New("there are no accounts in it: each needs an id and an owner_id, or a mapping under accounts.columns in the rules file")
	}
	d.scope.accounts = accounts
	return nil
}

func addAccount(accounts map[string]any, r *row) error {
	account := &row{cells: slices.Clone(r.cells)}
	for i := range account.cells {
		account.cells[i].text = strings.Clone(account.cells[i].text)
	}
	id := account.cells[slotAccountID].text
	switch owner := account.cells[slotOwner].text; {
	case id == "" || owner == "":
		return errors.New("an account needs an id and an owner_id")
	case len(owner) > maxIDLength:
		return fmt.Errorf("owner_id is longer than the limit of %d bytes", maxIDLength)
	case roundedID.MatchString(id) || roundedID.MatchString(owner):
		return errors.New("a spreadsheet has rounded the id or the owner_id: export the columns as text")
	}
	if earlier, ok := accounts[id].(*row); ok && !slices.Equal(earlier.cells, account.cells) {
		return fmt.Errorf("the account %.60q is listed twice, with different values", id)
	}
	accounts[id] = account
	return nil
}

// owner is empty for an account that is not in the table.
func (s *scope) owner(account string) string {
	if r, ok := s.accounts[account].(*row); ok {
		return r.cells[slotOwner].text
	}
	return ""
}
