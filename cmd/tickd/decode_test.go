package main

import (
	"os"
	"strings"
	"testing"
)

func readTestdata(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestDecodePrintsWhatASubscriberWouldGetHoweverTheFlagsAreTyped(t *testing.T) {
	want := result{stdout: readTestdata(t, "binance.decoded.jsonl"), stderr: "1 rejected in 5 frames"}
	tickd(t, "decode", "--venue", "binance", "--symbols", "BTC-USDT", "testdata/binance.jsonl").expect(t, want)
	tickd(t, "decode", "testdata/binance.jsonl", "--venue", "Binance", "--symbols", " btc/usdt,", "--channels", "Book, quotes,trades").expect(t, want)
}

func TestDecodeOfAFileCutShortWarnsAndSucceeds(t *testing.T) {
	path := save(t, "cut.jsonl", readTestdata(t, "binance.jsonl")+`{"time":"2026-`)
	tickd(t, "decode", "--venue", "binance", "--symbols", "BTC-USDT", path).
		expect(t, result{stdout: readTestdata(t, "binance.decoded.jsonl"), stderr: "cut short after line 5"})
}

func TestDecodeOfAMissingFileFailsBeforeAnyOutput(t *testing.T) {
	tickd(t, strings.Fields("decode --venue binance --symbols BTC-USDT testdata/binance.jsonl absent.jsonl")...).
		expect(t, result{code: exitFailure, stderr: "tickd: absent.jsonl: "})
}
