//! A grammar of expressions that mostly evaluate, so that their marks decide the verdict.
//!
//! In a form, `@` and a letter stand for an expression of that kind: `S`tring, `N`umber, `B`ool, `Z` a string or a
//! null, `L`ist or tuple of strings, s`E`t of strings, `M`ap or object of strings, `R`ows of those. `@T` is the kind
//! that is being made, and `@X` is any.

pub const SECRET: &str = "hunter2";

pub const VARIABLES: &str = r#"
variable "password" {
  default   = "hunter2"
  sensitive = true
}
variable "no_password" {
  type      = string
  default   = null
  sensitive = true
}
variable "password_list" {
  type      = list(string)
  default   = ["hunter2", "b"]
  sensitive = true
}
variable "password_map" {
  type      = map(string)
  default   = { a = "hunter2", b = "b" }
  sensitive = true
}
variable "name" { default = "a" }
"#;

/// For each kind, the type of the variable in a child module that gives its value back.
pub const CHILDREN: [(char, &str); 6] = [
    ('S', "any"),
    ('Z', "string"),
    ('L', "list(string)"),
    ('E', "set(string)"),
    ('M', "map(any)"),
    (
        'R',
        r#"list(object({ a = optional(string, "a"), c = optional(string, "c") }))"#,
    ),
];

const KINDS: [char; 10] = ['S', 'N', 'B', 'Z', 'L', 'L', 'E', 'M', 'M', 'R'];

/// Forms for a kind, separated by `;`.
fn leaves(kind: char) -> &'static str {
    match kind {
        'S' => r#""a"; "b"; var.name; var.password; sensitive("a")"#,
        'N' => "0; 0; 0; sensitive(0)",
        'B' => "true; false; true; false; sensitive(true); sensitive(false)",
        'Z' => "null; var.no_password; sensitive(null); @S",
        'L' => "[@S]; [@S, @S]; [@S, @S]; tolist([@S, @S]); var.password_list",
        'E' => "toset([@S, @S])",
        'M' => "{ a = @S }; { a = @S, b = @Z }; tomap({ a = @S, b = @S }); var.password_map",
        _ => "[@M]; [@M, @M]; tolist([@M])",
    }
}

fn operations(kind: char) -> &'static str {
    match kind {
        'S' => {
            r#"upper(@S); "x${@S}"; "${@S}"; "%{ if @B }${@S}%{ else }b%{ endif }"; "%{ for s in @L }a%{ endfor }";
            "%{ for s in @L }${s}%{ endfor }"; join("", @L); format("%v", @X); jsonencode(@X); yamlencode(@X);
            (@L)[@N]; (@M).a; (@M)["a"]; { a = "a", b = "b", hunter = "c" }[substr(@S, 0, 6)]; element(@L, @N);
            lookup(@M, @S, @S); lookup(@M, "c", @S); coalesce(@Z, @S); replace(@S, "z", @S); tostring(@N); md5(@S);
            base64decode(base64encode(@S)); trimspace(@S); regex(".*", @S); format("%s", [@S]...); basename(@S);
            templatestring(var.name, { x = @S }); keys(@M)[0]; try(nonsensitive(@S), "b"); urlencode(@S)"#
        }
        'N' => {
            r#"length(@L) * 0; length(@E) * 0; length(@M) * 0; length(@R) * 0; length(@S) * 0; @N + @N; -(@N);
            min(@N, @N); max([@N, @N]...); sum([@N, @N]); index(concat(["a"], @L), "a"); tonumber(@N); abs(@N)"#
        }
        'B' => {
            r#"(@T) && (@T); (@T) || (@T); !(@T); (@X) == (@X); (@X) != null; null == (@X); (@N) < 1; can(@X);
            contains(@L, @S); contains(@E, @S); alltrue([@B, @B]); anytrue([@B]); startswith(@S, @S); tobool(@B);
            issensitive(@X); can(nonsensitive(@X)); fileexists(@S); try(issensitive(@X), false)"#
        }
        'Z' => {
            "tostring(@Z); one((@Z)[*]); lookup(@M, \"b\", null); tolist([@Z, @S])[0]; tomap({ a = @Z }).a"
        }
        'L' => {
            r#"[@S, @S]; [@S, @Z]; tolist(@L); tolist(@E); concat(@L, @L); concat(tolist(@L), tolist(@L)); compact(@L);
            distinct(@L); sort(@L); sort(@E); reverse(@L); reverse(@E); flatten([@L, @S]); flatten([[@E], @L]);
            slice(@L, @N, 1); coalescelist([], @L, @L); keys(@M); values(@M); split(",", @S); formatlist("%s", @L);
            [for s in @L : s]; [for s in @E : "a"]; [for k, v in @M : k]; [for s in @L : @S if (@B) || true];
            (@R)[*].a; (@R).*.a; (@S)[*]; (@Z)[*]; (@L)[*]; (@E)[*]; (@M)[*].a; chunklist(@L, 1 + @N)[0];
            setproduct(@L, @L)[0]; [for p in setproduct(@E, @L) : p[1]]; [for p in setproduct(@L, @R) : p[0]];
            matchkeys([@S], [@S], ["a", "b", var.name]); flatten(@L); concat([@L, @L]...); regexall(".", @S);
            transpose({ a = @L, b = ["a"] }).a; [for r in @R : r.a if r != null];
            slice(tolist(@L), 0, 0); [for s in @L : s if false]; concat(slice(@L, 0, 0), @L); flatten([slice(@L, 0, 0)])"#
        }
        'E' => {
            r#"toset(@L); toset(@E); setunion(@E, @L); setsubtract(@L, @E); setintersection(@E, @L); toset(keys(@M));
            (@B) ? @E : @L; setsubtract(@E, ["a", "b"]); toset(slice(@L, 0, 0))"#
        }
        'M' => {
            r#"{ a = @S, b = @Z }; { a = "a", (@S) = @S }; tomap(@M); merge(@M, @M); merge(@R...); (@R)[@N];
            merge(@M, sensitive(null)); zipmap(["a", @S], [@S, @S]); zipmap(["a"], slice(@L, 0, 1));
            { for k, v in @M : k => v }; { for k, v in @M : k => @S if (@B) || true };
            merge({ a = "a" }, { for s in @E : s => "a" }); merge({ for s in @L : s => s... }, { a = "a" })"#
        }
        _ => {
            r#"[@M, @M]; tolist(@R); tolist(toset(@R)); concat(@R, @R); flatten([@R, @M]); distinct(@R); (@M)[*];
            [for p in setproduct(@L, @R) : p[1]]; [for s in @L : { a = s }]; coalescelist(@R, @R); (@R)[*];
            slice(tolist(@R), 0, 0)"#
        }
    }
}

/// Forms that give a value of any kind back.
const PASSAGES: &str = r#"sensitive(@T); nonsensitive(@T); nonsensitive(sensitive(@T)); nonsensitive(sensitive(@T));
    (@B) ? @T : @T; (@B) ? @T : @T; true ? @T : null; try(@T, @T); try((@M).z, @T); [@T, @X][0]; { a = @T, b = @X }.a;
    one([@T]); element([@T, @X], @N); lookup({ a = @T, b = @X }, "a", null); lookup({ b = @X }, "a", @T);
    coalesce(@T, @T); coalescelist([@T], [@X])[0]; values({ a = @T })[0]; merge({ a = @X }, { a = @T }).a;
    jsondecode(jsonencode(@T)); reverse([@X, @T])[0]; slice([@T, @X], 0, 1)[0]; [for x in [@T] : x][0];
    zipmap(["a"], [@T]).a; chunklist([@T], 1)[0][0]; nonsensitive(sensitive(distinct([@T])))[0];
    tolist(nonsensitive(sensitive(toset([@T]))))[0]; setproduct([@T], @L)[0][0]; tomap({ a = @T }).a;
    matchkeys([@T], ["k"], ["k"])[0]; ephemeralasnull(@T)"#;

/// Places where a mark decides whether the engine goes on. `#` is the sample's position.
const USES: [&str; 9] = [
    "output \"o#\" { value = @X }",
    "output \"o#\" { value = nonsensitive(@X) }",
    "output \"o#\" { value = nonsensitive(sensitive(@X)) }",
    "output \"o#\" { value = nonsensitive(sensitive(@R)) }",
    "resource \"terraform_data\" \"r#\" { for_each = @M }",
    "resource \"terraform_data\" \"r#\" { for_each = @E }",
    "resource \"terraform_data\" \"r#\" { for_each = { for i, x in @L : i => x } }",
    "output \"o#\" {\n  value = 1\n  precondition {\n    condition = issensitive(@X) == (var.name == \"a\")\n    error_message = \"No.\"\n  }\n}",
    "output \"o#\" {\n  value = 1\n  precondition {\n    condition = issensitive(@X) != (var.name == \"a\")\n    error_message = \"No.\"\n  }\n}",
];

/// One file of a module.
pub struct Sample<'r> {
    random: &'r mut fastrand::Rng,
    position: usize,
    /// The module calls that its expression reads.
    calls: Vec<String>,
}

impl<'r> Sample<'r> {
    pub fn new(random: &'r mut fastrand::Rng, position: usize) -> Self {
        Sample {
            random,
            position,
            calls: Vec::new(),
        }
    }

    pub fn decided_by_marks(self) -> String {
        let usage = USES[self.random.usize(..USES.len())];
        self.file(usage)
    }

    pub fn quoted_by_an_error(self) -> String {
        self.file("output \"o#\" { value = -(@S) }")
    }

    fn file(mut self, usage: &str) -> String {
        let depth = self.random.u8(1..4);
        let usage = usage.replace('#', &self.position.to_string());
        let block = self.fill(&usage, 'X', depth);
        format!("{}{block}\n", self.calls.concat())
    }

    fn fill(&mut self, form: &str, own: char, depth: u8) -> String {
        let mut pieces = form.split('@');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let kind = match piece.chars().next().unwrap() {
                'T' => own,
                'X' => KINDS[self.random.usize(..KINDS.len())],
                kind => kind,
            };
            text += &self.expression(kind, depth);
            text += &piece[1..];
        }
        text
    }

    fn expression(&mut self, kind: char, depth: u8) -> String {
        let has_child = CHILDREN.iter().any(|(child, _)| *child == kind);
        let forms = match self.random.u8(..20) {
            _ if depth == 0 => leaves(kind),
            0 if has_child => return self.through_a_child(kind, depth - 1),
            0..3 => leaves(kind),
            3..10 => PASSAGES,
            _ => operations(kind),
        };
        let forms: Vec<&str> = forms.split(';').map(str::trim).collect();
        let form = forms[self.random.usize(..forms.len())];
        let text = self.fill(form, kind, depth.saturating_sub(1));
        // Brackets keep a conditional or a sum whole.
        if depth == 0 {
            text
        } else {
            format!("({text})")
        }
    }

    fn through_a_child(&mut self, kind: char, depth: u8) -> String {
        let argument = self.expression(kind, depth);
        let name = format!("m{}_{}", self.position, self.calls.len());
        self.calls.push(format!(
            "module \"{name}\" {{\n  source = \"./{kind}\"\n  x = {argument}\n}}\n"
        ));
        format!("module.{name}.x")
    }
}
