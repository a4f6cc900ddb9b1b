use serde_json::{Value as Json, json};

use super::JsonPath;
use crate::tree::Step;

fn document() -> Json {
    json!({
        "labels": {"a.b/c": "dotted", "a-b": "hyphen", "0": "zero", "it's": "quote", "length": "key", "é": "accent"},
        "wanted": "dns",
        "ports": [
            {"name": "http", "port": 80, "open": false, "hosts": ["a"]},
            {"name": "dns", "port": 53, "open": true, "hosts": ["a", "b"], "node-port": 7},
            {"port": 9},
        ],
    })
}

#[test]
fn each_form_finds_its_values_and_their_places() {
    let document = document();
    for (path, expected) in [
        ("$.ports.0.port", json!([80])),
        ("$.ports.-1.port", json!([9])),
        ("@.ports['1'].port", json!([53])),
        ("$[ports][0][port]", json!([80])),
        ("$.ports.[1].port.", json!([53])),
        ("$.labels.[\"a.b/c\"]", json!(["dotted"])),
        ("$.labels[a.b/c]", json!(["dotted"])),
        ("$.labels.'a-b'", json!(["hyphen"])),
        ("$.labels.a-b", json!(["hyphen"])),
        ("$.labels[0]", json!(["zero"])),
        (r"$.labels['it\'s', '\u00e9']", json!(["quote", "accent"])),
        ("$.labels.length", json!(["key"])),
        ("$.ports.length", json!([3])),
        ("$..node-port", json!([7])),
        ("$..hosts.1", json!(["b"])),
        ("$.ports.*.name", json!(["http", "dns"])),
        ("$.ports.1:2.port", json!([53])),
        ("$.ports[(@.length-1):].port", json!([9])),
        ("$.ports[::-2].port", json!([9, 80])),
        ("$.ports[(@.length - 2)].port", json!([53])),
        ("$.ports[(floor(length(@) / 2))].port", json!([53])),
        ("$[('wan' + 'ted')]", json!(["dns"])),
        ("$.ports[?(@.name=~'^ht')].port", json!([80])),
        (r"$.ports[?(@.name =~ '(?i)^\\w[N]S$' && @.port < 60)].port", json!([53])),
        ("$.ports[?(@.name == $.wanted)].port", json!([53])),
        ("$.ports[?(@.name != 'http')].port", json!([53, 9])),
        ("$.ports[?(@.name == null)].port", json!([9])),
        ("$.ports[?(@.absent || @.port % 9 == 0)].port", json!([9])),
        ("$.ports[?(@.open)].port", json!([53])),
        ("$.ports[?(not(@.open))].port", json!([80, 9])),
        ("$.ports[?(@.open == True)].port", json!([53])),
        ("$.ports[?(@.hosts.length > 1)].port", json!([53])),
        ("$.ports[?(@.hosts[?(@ == 'b')])].port", json!([53])),
        ("$.ports[?(@.port - 3 * 2 ** 3 == 29)].port", json!([53])),
        ("$.ports[?(@.port % 2 == 0)].port", json!([80])),
        ("$.ports[3].port", json!([])),
        ("$.ports[?(@.name =~ 'x')].port", json!([])),
        // Only the RFC finds these.
        ("$.ports[?@.node-port == 7].port", json!([53])),
        ("$.ports[?(!@.name)].port", json!([9])),
        ("$.ports[?(match(@.name, 'h.*'))].port", json!([80])),
    ] {
        let found = JsonPath::parse(path).unwrap().matches(&document).unwrap();
        assert_eq!(found.iter().map(|one| one.value.clone().into_owned()).collect::<Json>(), expected, "{path}");
        for one in found.into_iter().filter(|_| path != "$.ports.length") {
            let at_place = one.steps.unwrap().iter().fold(&document, |value, step| match step {
                Step::Key(key) => &value[&**key],
                Step::Index(index) => &value[index],
                _ => unreachable!(),
            });
            assert_eq!(at_place, &*one.value, "{path}");
        }
    }
}

#[test]
fn a_faulty_path_is_refused_with_its_cause() {
    for (path, words) in [
        ("ports", "must start with `$`"),
        ("$ports", "must come before `ports`"),
        ("$.ports[", "not closed"),
        ("$.ports[]", "missing"),
        ("$.ports[?(@.name = 'a')]", "cannot read `= 'a')`"),
        ("$.ports[?(@.name == http)]", "`http` is neither"),
        ("$.ports[?(@.name =~ '(')]", "no regular expression"),
        (&"$.0".repeat(400), "longer than 1000 bytes"),
    ] {
        let error = JsonPath::parse(path).err().unwrap().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn the_deepest_path_is_read_and_one_that_multiplies_its_matches_is_stopped() {
    let document = document();
    let deep = format!("$.ports[{}0{}].port", "(".repeat(490), ")".repeat(490));
    assert_eq!(JsonPath::parse(&deep).unwrap().matches(&document).unwrap().len(), 1);
    let multiplying = format!("$.ports{}{}", "[?($..".repeat(7), ")]".repeat(7));
    assert!(JsonPath::parse(&multiplying).unwrap().matches(&document).is_err());
}
