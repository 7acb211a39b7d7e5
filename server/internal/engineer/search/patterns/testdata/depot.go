package depot

type failure string

func (f failure) Error() string { return string(f) }

var (
	ErrNoItem     error = failure("no such item")
	ErrDenied     error = failure("denied")
	ErrShortStock error = failure("not enough in stock")
	ErrRepeated   error = failure("repeated")
)

type State int

const (
	Listed State = iota
	Held
	Sold
)

type mutex struct{}

func (*mutex) Lock()   {}
func (*mutex) Unlock() {}

type User struct {
	Name  string
	Admin bool
}

type Item struct {
	Owner        string
	Price, Stock int
	State        State
}

type Depot struct {
	mu                      mutex
	Items                   map[string]*Item
	Seen                    map[string]bool
	Postage, Sales, Flushed int
}

func NewItem(owner string, price int) Item {
	return Item{Owner: owner, Price: price}
}

func canonical(id string) string { return id[:4] }

func share(total, people int) int {
	extra := people - 1
	return (total + extra) / people
}

func authorize(user User, item *Item) error {
	if user.Admin || item.Owner == user.Name {
		return nil
	}
	return ErrDenied
}

func (d *Depot) audit(id string) error {
	if d.Seen[id] {
		return ErrRepeated
	}
	d.Seen[id] = true
	return nil
}

func (d *Depot) flush() { d.Flushed = d.Sales }

func (d *Depot) Sell(user User, id string, count, people int) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	item, ok := d.Items[canonical(id)]
	if !ok {
		return 0, ErrNoItem
	}
	if err := authorize(user, item); err != nil {
		return 0, err
	}
	if count > item.Stock {
		return 0, ErrShortStock
	}
	if err := d.audit(id); err != nil {
		return 0, err
	}
	item.Stock -= count
	item.State = Sold
	d.Sales++
	d.flush()
	total := item.Price*count + d.Postage
	return share(total, people), nil
}

func Last(items []*Item) (last *Item, skipped int) {
	for _, item := range items {
		if item == nil {
			skipped++
			continue
		}
		last = item
		last.Stock = 0
	}
	return last, skipped
}

func (s State) Open() bool {
	switch s {
	case Listed, Held:
		return true
	}
	return false
}
