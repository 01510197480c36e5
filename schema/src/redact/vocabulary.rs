//! The words that name no machine and no person.

use std::sync::LazyLock;

use crate::catalogue::SourceId;
use crate::key::Key;

/// What gpucaps, the drivers and the C library say when something fails.
const MESSAGE_WORDS: &str = "
    a abort aborted about access after again against all allocate allocation allowed already also an and another
    answer answered any are argument as ask asked assert assertion at bad be because been before between both broken
    build built busy but by call called can cannot card cause chassis check checked claimed class closed code
    collects communicate compatible compile computed connect connection contains context contradict could couldn
    crash crashed created creating damaged denied depend detected determine did differ differs directory disagree do
    does down driver dumped during eacces each elf empty end ended enodev enoent enomem eperm error errors every
    exception exist exists exit exited expected fail failed failure fallen false fatal fault few file files find
    finish first folder for format found from function garbled gave gives go gone got had handle has have header if
    illegal in incompatible init initialization initialize initialized input installed instruction insufficient
    internal interrupted invalid ioctl is it its kernel killed lack lacks large last later latest launching left
    led less libraries library limit limits list listed lists load loaded loader loading long lost make many may measure
    measured measuring memory message mismatch missing more must needed needs neither never new newer no none nor
    not nothing now number object of off offer offered offers ok old older on once one only open opened opening
    operation or os other out output own panic panicked permission permissions permitted please possibly printed
    probe process processes program query ran read readable reading ready reboot refused registered reported reports
    requested require required requires reset resource resources result results retry returned run running s said
    same saw says second seconds see sees segmentation set shared short should sigabrt sigbus sigfpe sigill sigkill
    signal sigsegv sigterm since skipped small so some space start started status still stop stopped stub such
    supervising support supported sure symbol t temporarily than that the their them then there they this time timed
    timeout to too took true try two unable unavailable undefined unexpected unknown unsupported until up use used
    user using utf-8 value version versions wait warning was were what when where whether which while will with
    within without work wrong yet
";

/// What the other tools print as values, and what visibility masks hold.
const VALUE_WORDS: &str = "
    active auto b bar1 bytes c complete completed default degraded disabled enabled full gb ghz gib healthy high hz
    inactive kb khz kib licensed low mb mhz mib ms mv n nodevfiles normal ns partial pass-through pending restricted
    success tcc unhealthy unlicensed us void w wddm x y yes z
";

/// Software and hardware that machines are also named after. Such a name must not garble a version or a path.
const PRODUCT_WORDS: &str = "
    aarch64 accelerator almalinux alpine amazon amd amdgpu amdocl apptainer arch aws azure centos clinfo clover clvk
    coarse compute cpu cuda cupy debian devicequery docker epyc fedora fine gcp generic glibc global gnu gpu gpucaps
    grace graphics group hip hipinfo hsa i915 icd intel kernarg kubernetes level_zero linux lxc mesa microsoft mig
    native nouveau nvidia nvidia-smi nvidia-uvm nvidiactl nvlink nvml nvrm nvrtc opencl opensuse oracle pcie pocl
    podman proprietary render rock rocky rocm rocminfo root rusticl ryzen server singularity suse ubuntu utility
    video windows wsl x86_64 xe xeon
";

/// With the words of the catalogue's keys, which drivers' messages and the kernel's file names are made of too.
static WORDS: LazyLock<foldhash::HashSet<&str>> = LazyLock::new(|| {
    let lists = [MESSAGE_WORDS, VALUE_WORDS, PRODUCT_WORDS].into_iter();
    let of_keys = Key::all()
        .iter()
        .flat_map(|key| key.name().split(['.', '_']));
    lists
        .flat_map(str::split_whitespace)
        .chain(of_keys)
        .collect()
});

/// How the APIs' functions, constants and extensions start.
const API_PREFIXES: [&str; 11] = [
    "cl", "cu", "cuda", "hip", "hsa", "nvml", "nvrtc", "rocr", "vk", "ze", "zes",
];

/// Serials and other ids are longer than this, and codes and counts seldom are.
const MAX_DIGITS: usize = 7;

/// Whether a word, in any letter case, says nothing of which machine or person a report is from.
pub fn is_common(word: &str) -> bool {
    let is_known = |word: &str| WORDS.contains(word) || WORDS.contains(&*word.to_ascii_lowercase());
    is_known(word) || is_amd_target(word) || (word.contains('_') && word.split('_').all(is_known))
}

/// "gfx942"
fn is_amd_target(word: &str) -> bool {
    word.strip_prefix("gfx").is_some_and(|digits| {
        (3..=4).contains(&digits.len())
            && digits.starts_with(['1', '7', '8', '9'])
            && is_hex(digits)
    })
}

pub fn is_hex(digits: &str) -> bool {
    digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// "cuInit", "hsa_init" or "CL_INVALID_VALUE"
pub fn is_api_name(word: &str) -> bool {
    if !word
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    {
        return false;
    }
    let (first_part, _) = word.split_once('_').unwrap_or_default();
    API_PREFIXES.iter().any(|prefix| {
        let rest = word.strip_prefix(prefix).unwrap_or("");
        rest.starts_with(char::is_uppercase) || first_part.eq_ignore_ascii_case(prefix)
    })
}

pub fn is_catalogue_key(word: &str) -> bool {
    // Parsing a key keeps its name for good, so other words are ruled out first.
    let (source, _) = word.split_once('.').unwrap_or_default();
    if !SourceId::ALL.iter().any(|known| known.name() == source) {
        return false;
    }
    let key = Key::parse(word);
    key.listed() == Some(key)
}

/// A count, a code, a range or a version: "803", "0x1008", "0-15" or "580.95.05". An IP address is none.
pub fn is_short_number(word: &str) -> bool {
    if let Some(digits) = word.strip_prefix("0x") {
        return digits.len() <= 4 && is_hex(digits);
    }
    let is_part =
        |part: &str| part.len() <= MAX_DIGITS && part.bytes().all(|byte| byte.is_ascii_digit());
    if !word.split(['.', '-']).all(is_part) {
        return false;
    }
    // Four parts or more can be an address with a port, or one spelt with dashes.
    match word.split(['.', '-']).count() {
        ..=3 => true,
        4 => !word
            .split(['.', '-'])
            .all(|part| part.parse::<u8>().is_ok()),
        _ => false,
    }
}
