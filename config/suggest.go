package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest says which of the right words was probably meant.
func Suggest(wrong string, right []string) string {
	const longestCompared = 64
	wrong = strings.ToLower(wrong[:min(len(wrong), longestCompared)])
	distance := func(word string) int {
		if len(wrong) > 2 && (strings.HasPrefix(word, wrong) || strings.HasPrefix(wrong, word)) {
			return min(levenshtein.ComputeDistance(wrong, word), 2)
		}
		return levenshtein.ComputeDistance(wrong, word)
	}
	nearest := slices.MinFunc(right, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(len(nearest)/2, 2) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "choose from " + strings.Join(right, ", ")
}
