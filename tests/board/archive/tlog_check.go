// Checks a board's log, given as JSON on standard input, with the packages of Go's checksum database.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type evidence struct {
	Key         string
	Leaves      []string
	Checkpoints []string
	// From each checkpoint to the whole log.
	Consistency []tlog.TreeProof
	// Of the first leaves in the whole log.
	Inclusion []tlog.RecordProof
	Proofs    []struct {
		Index      int64
		Envelope   string
		Hashes     tlog.RecordProof
		Checkpoint string
	}
}

type stored []tlog.Hash

func (hashes stored) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	var found []tlog.Hash
	for _, index := range indexes {
		found = append(found, hashes[index])
	}
	return found, nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func open(checkpoint, key string) (int64, tlog.Hash) {
	signed := must(note.Open([]byte(checkpoint), note.VerifierList(must(note.NewVerifier(key)))))
	lines := strings.Split(signed.Text, "\n")
	return must(strconv.ParseInt(lines[1], 10, 64)), must(tlog.ParseHash(lines[2]))
}

func main() {
	var given evidence
	check(json.NewDecoder(os.Stdin).Decode(&given))
	var hashes stored
	for index, leaf := range given.Leaves {
		hashes = append(hashes, must(tlog.StoredHashes(int64(index), []byte(leaf), hashes))...)
	}
	size := int64(len(given.Leaves))
	root := must(tlog.TreeHash(size, hashes))
	for at, checkpoint := range given.Checkpoints {
		oldSize, oldRoot := open(checkpoint, given.Key)
		if must(tlog.TreeHash(oldSize, hashes)) != oldRoot {
			log.Fatalf("the root differs at size %d", oldSize)
		}
		check(tlog.CheckTree(given.Consistency[at], size, root, oldSize, oldRoot))
	}
	for index, proof := range given.Inclusion {
		check(tlog.CheckRecord(proof, size, root, int64(index), tlog.RecordHash([]byte(given.Leaves[index]))))
	}
	for _, proof := range given.Proofs {
		oldSize, oldRoot := open(proof.Checkpoint, given.Key)
		check(tlog.CheckRecord(proof.Hashes, oldSize, oldRoot, proof.Index, tlog.RecordHash([]byte(proof.Envelope))))
	}
	fmt.Printf("%d leaves, %d checkpoints and %d inclusion proofs agree\n",
		size, len(given.Checkpoints), len(given.Inclusion)+len(given.Proofs))
}
