//! The names of the built-in functions, as a typed id. The parser resolves each call's name to one, and
//! `lang::functions` has the signature of each.

macro_rules! builtins {
    ($($id:ident $name:literal)*) => {
        /// A built-in function of either engine.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Builtin {
            $($id),*
        }

        impl Builtin {
            pub const ALL: &[Builtin] = &[$(Builtin::$id),*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Builtin::$id => $name),*
                }
            }

            /// The function that a call names, with or without `core::`.
            pub fn named(name: &str) -> Option<Builtin> {
                // A match on bytes branches letter by letter. One on strings would try each name in turn.
                #[allow(non_upper_case_globals)]
                mod bytes {
                    $(pub const $id: &[u8] = $name.as_bytes();)*
                }
                match name.strip_prefix("core::").unwrap_or(name).as_bytes() {
                    $(bytes::$id => Some(Builtin::$id),)*
                    _ => None,
                }
            }
        }
    };
}

builtins! {
    Abs "abs"
    AbsPath "abspath"
    AllTrue "alltrue"
    AnyTrue "anytrue"
    Base64Decode "base64decode"
    Base64Encode "base64encode"
    Base64Gunzip "base64gunzip"
    Base64Gzip "base64gzip"
    Base64Sha256 "base64sha256"
    Base64Sha512 "base64sha512"
    BaseName "basename"
    Bcrypt "bcrypt"
    Can "can"
    Ceil "ceil"
    Chomp "chomp"
    ChunkList "chunklist"
    CidrContains "cidrcontains"
    CidrHost "cidrhost"
    CidrNetmask "cidrnetmask"
    CidrSubnet "cidrsubnet"
    CidrSubnets "cidrsubnets"
    Coalesce "coalesce"
    CoalesceList "coalescelist"
    Compact "compact"
    Concat "concat"
    Contains "contains"
    Convert "convert"
    CsvDecode "csvdecode"
    DirName "dirname"
    Distinct "distinct"
    Element "element"
    EndsWith "endswith"
    EphemeralAsNull "ephemeralasnull"
    File "file"
    FileBase64 "filebase64"
    FileBase64Sha256 "filebase64sha256"
    FileBase64Sha512 "filebase64sha512"
    FileExists "fileexists"
    FileMd5 "filemd5"
    FileSet "fileset"
    FileSha1 "filesha1"
    FileSha256 "filesha256"
    FileSha512 "filesha512"
    Flatten "flatten"
    Floor "floor"
    Format "format"
    FormatDate "formatdate"
    FormatList "formatlist"
    Indent "indent"
    Index "index"
    IsSensitive "issensitive"
    Join "join"
    JsonDecode "jsondecode"
    JsonEncode "jsonencode"
    Keys "keys"
    Length "length"
    Log "log"
    Lookup "lookup"
    Lower "lower"
    MatchKeys "matchkeys"
    Max "max"
    Md5 "md5"
    Merge "merge"
    Min "min"
    NonSensitive "nonsensitive"
    One "one"
    ParseInt "parseint"
    PathExpand "pathexpand"
    PlanTimeStamp "plantimestamp"
    Pow "pow"
    Range "range"
    Regex "regex"
    RegexAll "regexall"
    Replace "replace"
    Reverse "reverse"
    RsaDecrypt "rsadecrypt"
    Sensitive "sensitive"
    SetIntersection "setintersection"
    SetProduct "setproduct"
    SetSubtract "setsubtract"
    SetUnion "setunion"
    Sha1 "sha1"
    Sha256 "sha256"
    Sha512 "sha512"
    Signum "signum"
    Slice "slice"
    Sort "sort"
    Split "split"
    StartsWith "startswith"
    StrContains "strcontains"
    StrRev "strrev"
    Substr "substr"
    Sum "sum"
    TemplateFile "templatefile"
    TemplateString "templatestring"
    TextDecodeBase64 "textdecodebase64"
    TextEncodeBase64 "textencodebase64"
    TimeAdd "timeadd"
    TimeCmp "timecmp"
    TimeStamp "timestamp"
    Title "title"
    ToBool "tobool"
    ToList "tolist"
    ToMap "tomap"
    ToNumber "tonumber"
    ToSet "toset"
    ToString "tostring"
    Transpose "transpose"
    Trim "trim"
    TrimPrefix "trimprefix"
    TrimSpace "trimspace"
    TrimSuffix "trimsuffix"
    Try "try"
    Upper "upper"
    UrlDecode "urldecode"
    UrlEncode "urlencode"
    Uuid "uuid"
    UuidV5 "uuidv5"
    Values "values"
    YamlDecode "yamldecode"
    YamlEncode "yamlencode"
    ZipMap "zipmap"
}
