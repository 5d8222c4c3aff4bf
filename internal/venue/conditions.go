package venue

// Counts says in which of a candle's figures a print counts. Of several, the greatest holds. The numbers
// are part of the recording format.
type Counts uint8

// What a print can count in.
const (
	InAll     Counts = iota
	InRange          // high, low and volume, but not open or close
	InVolume         // volume and the count of trades alone
	InNothing        // it restates a price, and is no trade
)

// SaleConditions makes Rules.SaleConditions from the codes of each kind.
func SaleConditions(codes map[Counts][]string) map[string]Counts {
	table := map[string]Counts{}
	for counts, some := range codes {
		for _, code := range some {
			table[code] = counts
		}
	}
	return table
}
