package e2e

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/internal/testenv"
)

var subjects = []string{"roce", "bgp", "ars", "ptp", "telemetry", "internal/ports", "internal/forwarding", "internal/services"}

func TestTranslatorsReadNoClock(t *testing.T) {
	clock := regexp.MustCompile(`time\.(Now|Since|Until|Sleep|After|Tick|New)`)
	for _, subject := range subjects {
		for _, file := range files(t, testenv.Repo(subject, "*.go")) {
			if !strings.HasSuffix(file, "_test.go") && clock.Match(testenv.ReadFile(t, file)) {
				t.Errorf("%s reads the clock, but a translator is pure", file)
			}
		}
	}
}

// layer places a package in cmd -> agent -> writer, document -> subjects -> configdb. It is 0 for the others.
func layer(name string) int {
	switch {
	case name == "configdb":
		return 1
	case slices.Contains(subjects, name):
		return 2
	case name == "internal/tables":
		return 3
	case name == "internal/document":
		return 4
	case strings.HasPrefix(name, "agent/internal/"):
		return 5
	case name == "agent":
		return 6
	case name == "internal/cli":
		return 7
	}
	return 0
}

// forbidden says why one package may not import another, or returns "".
func forbidden(from, to string) string {
	const redisClient = "configdb/redisdb"
	inLab := strings.HasPrefix(from, "internal/lab") || from == "cmd/ucentral-lab" || from == "internal/testenv" || strings.HasSuffix(from, "test")
	isOutside := slices.Contains([]string{"os", "os/exec", "net", redisClient, "internal/sonic"}, to)
	switch {
	case strings.HasPrefix(to, "internal/lab") && !inLab:
		return "only the lab and tests know the lab"
	case strings.Contains(to, "go-redis") && from != redisClient && !inLab:
		return "only redisdb talks to Redis"
	case layer(from) > 0 && layer(to) > layer(from):
		return "imports run one way"
	case layer(from) == 2 && layer(to) == 2:
		return "a subject knows no other"
	case (layer(from) == 1 || layer(from) == 2) && isOutside:
		return "translators and the planner are pure"
	case from == "agent/internal/writer" && (isOutside && to != "internal/sonic" || strings.HasPrefix(to, "sync") && to != "sync/atomic"):
		return "the writer has no lock, and sees the switch only through its interfaces"
	case from == "internal/ucentral" && strings.HasPrefix(to, "configdb"):
		return "the protocol knows no SONiC table"
	case strings.HasPrefix(from, "internal/lab/standin") && layer(to) > 0:
		return "the stand-in is an independent reading of SONiC"
	}
	return ""
}

func TestImportsRunOneWay(t *testing.T) {
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = testenv.Repo()
	for line := range strings.Lines(strings.ReplaceAll(string(must(list.Output())(t)), " ucentral-agent/", " ")) {
		imports := strings.Fields(strings.TrimPrefix(line, "ucentral-agent/"))
		for _, to := range imports[1:] {
			if why := forbidden(imports[0], to); why != "" {
				t.Errorf("%s imports %s, but %s", imports[0], to, why)
			}
		}
	}
}

// A header may declare what it tests, as in `if err := f(); err != nil`. Any other statement there hides an action.
func TestNoHeaderHidesAnAction(t *testing.T) {
	positions := token.NewFileSet()
	check(t, filepath.WalkDir(testenv.Repo(), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			var first ast.Stmt
			switch header := node.(type) {
			case *ast.IfStmt:
				first = header.Init
			case *ast.SwitchStmt:
				first = header.Init
			}
			if assignment, _ := first.(*ast.AssignStmt); first != nil && (assignment == nil || assignment.Tok != token.DEFINE) {
				t.Errorf("%s: put this statement on a line of its own", positions.Position(first.Pos()))
			}
		}
		return nil
	}))
}

// eachFile calls visit for every Go file of the product, with the path of its package.
func eachFile(t *testing.T, visit func(dir string, file *ast.File)) {
	check(t, filepath.WalkDir(testenv.Repo(), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution|parser.ParseComments)
		if err == nil {
			visit(must(filepath.Rel(testenv.Repo(), filepath.Dir(path)))(t), file)
		}
		return err
	}))
}

// receiver returns the type that a function is a method of, or "".
func receiver(function *ast.FuncDecl) string {
	if function.Recv != nil {
		for node := range ast.Preorder(function.Recv.List[0].Type) {
			if name, isName := node.(*ast.Ident); isName {
				return name.Name
			}
		}
	}
	return ""
}

func TestTheExportedAPIGrowsOnlyOnPurpose(t *testing.T) {
	var lines []string
	functionsAndTypes := 0
	eachFile(t, func(dir string, file *ast.File) {
		if strings.Contains(dir, "internal") || file.Name.Name == "main" {
			return
		}
		ast.FileExports(file)
		for node := range ast.Preorder(file) {
			switch declared := node.(type) {
			case *ast.TypeSpec:
				if declared.Name.IsExported() {
					lines = append(lines, dir+" type "+declared.Name.Name)
					functionsAndTypes++
				}
			case *ast.FuncDecl:
				if owner := receiver(declared); owner == "" {
					lines = append(lines, dir+" func "+declared.Name.Name)
					functionsAndTypes++
				} else if ast.IsExported(owner) {
					lines = append(lines, dir+" method "+owner+"."+declared.Name.Name)
				}
			}
		}
	})
	if functionsAndTypes > 200 {
		t.Errorf("%d functions and types are exported, and the limit is 200", functionsAndTypes)
	}
	slices.Sort(lines)
	testenv.Golden(t, "testdata/api.txt", []byte(strings.Join(lines, "\n")+"\n"))
}

func TestPackagesSayWhatTheyAreAndTypesStaySmall(t *testing.T) {
	documented, methods := map[string]bool{}, map[string]int{}
	eachFile(t, func(dir string, file *ast.File) {
		documented[dir] = documented[dir] || file.Doc != nil
		for _, declaration := range file.Decls {
			if function, isFunction := declaration.(*ast.FuncDecl); isFunction && function.Recv != nil {
				methods[dir+"."+receiver(function)]++
			}
		}
	})
	for dir, has := range documented {
		if !has {
			t.Errorf("%s has no package comment", dir)
		}
	}
	for name, count := range methods {
		if count > 33 {
			t.Errorf("%s has %d methods", name, count)
		}
	}
}
