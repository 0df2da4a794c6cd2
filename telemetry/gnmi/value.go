package gnmi

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	pb "github.com/openconfig/gnmi/proto/gnmi"

	"ucentral-agent/telemetry"
)

// kind is a leaf's YANG type, as far as encodings tell them apart.
type kind uint8

const (
	kindAbsent kind = iota
	kindUint64
	kindUint32 // and narrower
	kindDecimal
	kindFloat32 // OpenConfig's ieeefloat32: four bytes
	kindBool
	kindText
	kindIdentity // text is module:NAME
)

// value is a leaf's value. Values are comparable, and the zero one is absent.
type value struct {
	kind   kind
	digits uint8  // of a decimal's fraction
	bits   uint64 // an integer, or a float's bits
	text   string
}

func when(known bool, v value) value {
	if !known {
		return value{}
	}
	return v
}

func counter(n uint64, known bool) value { return when(known, value{kind: kindUint64, bits: n}) }

func small(n int) value { return when(n >= 0, value{kind: kindUint32, bits: uint64(n)}) }

func whole(g telemetry.Gauge) value { return counter(uint64(g.Value), g.Finite() && g.Value >= 0) }

// decimal rounds to the model's fraction digits.
func decimal(g telemetry.Gauge, digits uint8) value {
	scale := math.Pow10(int(digits))
	return when(g.Finite(), value{kind: kindDecimal, digits: digits, bits: math.Float64bits(math.Round(g.Value*scale) / scale)})
}

func ieeeFloat(g telemetry.Gauge) value {
	return when(g.Finite(), value{kind: kindFloat32, bits: uint64(math.Float32bits(float32(g.Value)))})
}

func boolean(b bool) value {
	if b {
		return value{kind: kindBool, bits: 1}
	}
	return value{kind: kindBool}
}

func text(s string) value { return when(s != "", value{kind: kindText, text: s}) }

func identity(qualified string) value {
	return when(qualified != "", value{kind: kindIdentity, text: qualified})
}

// validText makes a string that protobuf accepts: a neighbour or an optic can put any bytes in ours.
func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func (v value) float32Bytes() []byte { return binary.BigEndian.AppendUint32(nil, uint32(v.bits)) }

// encode gives RFC 7951 JSON to a client that asks for it, and otherwise gNMI's scalar types.
func (v value) encode(encoding pb.Encoding) *pb.TypedValue {
	if encoding == pb.Encoding_JSON_IETF {
		return &pb.TypedValue{Value: &pb.TypedValue_JsonIetfVal{JsonIetfVal: v.rfc7951()}}
	}
	switch v.kind {
	case kindUint64, kindUint32:
		return &pb.TypedValue{Value: &pb.TypedValue_UintVal{UintVal: v.bits}}
	case kindDecimal:
		return &pb.TypedValue{Value: &pb.TypedValue_DoubleVal{DoubleVal: math.Float64frombits(v.bits)}}
	case kindFloat32:
		return &pb.TypedValue{Value: &pb.TypedValue_BytesVal{BytesVal: v.float32Bytes()}}
	case kindBool:
		return &pb.TypedValue{Value: &pb.TypedValue_BoolVal{BoolVal: v.bits == 1}}
	case kindIdentity:
		return &pb.TypedValue{Value: &pb.TypedValue_StringVal{StringVal: withoutModule(v.text)}}
	}
	return &pb.TypedValue{Value: &pb.TypedValue_StringVal{StringVal: validText(v.text)}}
}

func (v value) rfc7951() []byte {
	var plain any
	switch v.kind {
	case kindUint64:
		plain = strconv.FormatUint(v.bits, 10)
	case kindUint32:
		plain = v.bits
	case kindDecimal:
		plain = strconv.FormatFloat(math.Float64frombits(v.bits), 'f', int(v.digits), 64)
	case kindFloat32:
		plain = v.float32Bytes()
	case kindBool:
		plain = v.bits == 1
	default:
		plain = v.text
	}
	encoded, _ := json.Marshal(plain) // cannot fail for these types
	return encoded
}

func withoutModule(name string) string { return name[strings.IndexByte(name, ':')+1:] }
