package protobuf

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-faster/jx"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tickd/tickd/market"
)

// maxScale is the most places that a decimal has.
const maxScale = 19

// Whole returns the object's JSON if it came with that, since its fields then do not say all.
func (o Object) Whole() json.RawMessage { return o.whole }

// each calls visit for the fields that the schema has.
func (o Object) each(visit func(number protowire.Number, f *field, v value) error) error {
	return walk(o.fields, func(number protowire.Number, v value) error {
		if int(number) >= len(fields) || fields[number].form == unknown {
			return nil
		}
		return visit(number, &fields[number], v)
	})
}

// places has, by field number, the index in market.Message of the field with the same JSON key, or nil.
var places = func() (places [len(fields)][]int) {
	for _, place := range reflect.VisibleFields(reflect.TypeFor[market.Message]()) {
		key, _, _ := strings.Cut(place.Tag.Get("json"), ",")
		if number, found := numbers[key]; found {
			places[number] = place.Index
		}
	}
	places[requestIDField] = places[idField]
	return places
}()

// Decode fills in a message, as its JSON would. A field that is wrong does not stop the others.
func (o Object) Decode(m *market.Message) (err error) {
	message := reflect.ValueOf(m).Elem()
	_ = o.each(func(number protowire.Number, f *field, v value) error { // Read has walked them already
		if places[number] != nil {
			err = cmp.Or(err, o.set(message.FieldByIndex(places[number]), f, v))
		}
		return nil
	})
	for _, key := range lists(m.Type) {
		if list := message.FieldByIndex(places[numbers[key]]); list.IsNil() {
			list.Set(reflect.MakeSlice(list.Type(), 0, 0))
		}
	}
	return err
}

func (o Object) set(place reflect.Value, f *field, v value) (err error) {
	switch target := place.Addr().Interface(); f.form {
	case text:
		place.SetString(string(v.bytes))
	case word:
		place.SetString(f.word(v))
	case streamName:
		place.SetString(o.stream)
	case flag:
		place.SetBool(v.number != 0)
	case count:
		if place.CanUint() {
			place.SetUint(v.number)
		} else {
			place.SetInt(int64(v.number))
		}
	case anyJSON:
		err = json.Unmarshal(v.bytes, target)
	case instant:
		*target.(*time.Time) = v.time()
	case decimal:
		*target.(*market.Decimal), err = v.decimal()
	case texts:
		list := target.(*[]string)
		*list = append(*list, string(v.bytes))
	case levels:
		list := target.(*[]market.Level)
		*list = append(*list, market.Level{})
		(*list)[len(*list)-1], err = v.level()
	}
	return err
}

// JSON returns the object as the other encoding has it, except that empty lists come last.
func (o Object) JSON() json.RawMessage {
	if o.whole != nil {
		return o.whole
	}
	var e jx.Encoder
	var last *field
	var unwritten []string // lists
	e.ObjStart()
	_ = o.each(func(number protowire.Number, f *field, v value) error { // Read has walked them already
		if number == typeField {
			unwritten = lists(f.word(v))
		}
		if f != last || !f.isList() { // tickd writes a list's items together
			if last.isList() {
				e.ArrEnd()
			}
			if e.FieldStart(f.key); f.isList() {
				e.ArrStart()
				unwritten = slices.DeleteFunc(unwritten, func(key string) bool { return key == f.key })
			}
		}
		last = f
		o.write(&e, f, v)
		return nil
	})
	if last.isList() {
		e.ArrEnd()
	}
	for _, key := range unwritten {
		e.FieldStart(key)
		e.ArrEmpty()
	}
	e.ObjEnd()
	return e.Bytes()
}

func (o Object) write(e *jx.Encoder, f *field, v value) {
	switch f.form {
	case word:
		e.Str(f.word(v))
	case streamName:
		e.Str(o.stream)
	case flag:
		e.Bool(v.number != 0)
	case count:
		e.UInt64(v.number)
	case anyJSON:
		e.Raw(v.bytes)
	case instant:
		e.Str(v.time().Format(time.RFC3339Nano))
	case decimal:
		d, _ := v.decimal() // Decode reports what is wrong
		e.Str(d.String())
	case levels:
		level, _ := v.level()
		e.Raw(fmt.Appendf(nil, `["%s","%s"]`, level.Price, level.Size))
	default:
		e.ByteStr(v.bytes)
	}
}

func (f *field) isList() bool { return f != nil && (f.form == texts || f.form == levels) }

// word is "unknown" for a value that a later release has added.
func (f *field) word(v value) string {
	if v.number == 0 || v.number > uint64(len(f.words)) {
		return "unknown"
	}
	return f.words[v.number-1]
}

func (v value) time() time.Time { return time.Unix(0, int64(v.number)).UTC() }

func (v value) decimal() (market.Decimal, error) {
	var parts [longDigitsField + 1]value
	if err := v.split(parts[:]); err != nil {
		return market.Decimal{}, err
	}
	switch scale := parts[scaleField].number; {
	case scale > maxScale:
		return market.Decimal{}, fmt.Errorf("a decimal has %d places", scale)
	case len(parts[longDigitsField].bytes) > 0:
		return market.ParseDecimal(fmt.Sprintf("%se-%d", parts[longDigitsField].bytes, scale))
	default:
		return market.NewDecimal(protowire.DecodeZigZag(parts[digitsField].number), uint8(scale)), nil
	}
}

func (v value) level() (market.Level, error) {
	var parts [sizeField + 1]value
	err := v.split(parts[:])
	price, badPrice := parts[priceField].decimal()
	size, badSize := parts[sizeField].decimal()
	return market.Level{Price: price, Size: size}, cmp.Or(err, badPrice, badSize)
}

// split puts a small message's fields in parts, by number.
func (v value) split(parts []value) error {
	return walk(v.bytes, func(number protowire.Number, part value) error {
		if int(number) < len(parts) {
			parts[number] = part
		}
		return nil
	})
}
