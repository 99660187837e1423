//! What must hold for any text. The fuzz target uses this file too.

use std::fmt;

use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, IgnoredAny, MapAccess, SeqAccess, VariantAccess, Visitor,
};
use subscene_syntax::{Edit, EditError, ErrorKind, Node, Options, Tree, Value, skim};

pub fn nodes(tree: &Tree) -> impl Iterator<Item = Node<'_>> {
    (0..).map_while(|index| tree.node(index))
}

pub fn assert_same(tree: &Tree, expected: &Tree) {
    fn facts(tree: &Tree) -> Vec<impl PartialEq + fmt::Debug> {
        // As text, because NaN differs from itself.
        nodes(tree).map(|node| (format!("{node:?}"), node.key_span(), node.name_span(), node.descendants())).collect()
    }
    assert_eq!(tree.text(), expected.text());
    assert_eq!(tree.errors(), expected.errors(), "{:?}", tree.text());
    assert_eq!(facts(tree), facts(expected), "{:?}", tree.text());
}

/// Even with errors, each node lies within its container and after the one before.
pub fn check_structure(tree: &Tree) {
    let text = tree.text();
    assert_eq!(tree.root().descendants() + 1, nodes(tree).count(), "{text:?}");
    for error in tree.errors() {
        assert!(text.get(error.span.clone()).is_some(), "{error:?} in {text:?}");
    }
    for node in nodes(tree) {
        assert!(
            [node.span(), node.key_span(), node.name_span()].iter().all(|span| text.get(span.clone()).is_some()),
            "{text:?}"
        );
        let mut end = node.span().start;
        for item in node.items() {
            assert!(end <= item.key_span().start && item.key_span().end <= item.span().start, "{item:?} in {text:?}");
            end = item.span().end;
        }
        assert!(end <= node.span().end, "{node:?} in {text:?}");
        assert!(node.value() != Value::Map || node.items().count() % 2 == 0, "{node:?} in {text:?}");
        if node.value() == Value::Invalid {
            assert!(tree.errors().iter().any(|error| error.kind != ErrorKind::BadEscape), "{node:?} in {text:?}");
        }
        if tree.errors().is_empty() {
            assert_eq!(skim::value_end(text, node.span().start), Some(node.span().end), "{node:?} in {text:?}");
        }
    }
}

/// If the tree has no errors, `ron` reads the same values. If it has, `ron` refuses the text too.
pub fn check_against_ron(tree: &Tree) {
    let text = tree.text().strip_prefix('\u{feff}').unwrap_or(tree.text());
    if tree.errors().is_empty() {
        let options = ron::Options::default().without_recursion_limit();
        if let Err(error) = options.from_str_seed(text, Expected(tree.root())) {
            let asks_for_names = text.contains("explicit_struct_names");
            assert!(asks_for_names, "ron says {error} of {text:?}");
        }
    } else if !tree.errors().iter().any(|error| matches!(error.kind, ErrorKind::NameTooLong | ErrorKind::TooDeep)) {
        assert!(ron::from_str::<ron::Value>(text).is_err(), "ron accepts {text:?}, despite {:?}", tree.errors());
    }
}

pub fn check_threads(text: &str, options: Options, block_bytes: usize) {
    let tree = Tree::parse_with(text, options.threads(3).block_bytes(block_bytes));
    assert_same(&tree, &Tree::parse_with(text, options));
}

/// Makes the edit in both ways, and compares each with a fresh parse. Gives how many bytes were parsed.
pub fn check_apply(tree: &mut Tree, edit: &Edit, options: Options) -> usize {
    let mut updated = tree.clone();
    let parsed = tree.apply(edit).unwrap();
    updated.update(tree.text());
    let fresh = Tree::parse_with(tree.text(), options);
    assert_same(tree, &fresh);
    assert_same(&updated, &fresh);
    parsed.len()
}

/// A value without its layout.
#[derive(Clone, Debug, PartialEq)]
struct Model {
    /// Its index in the tree that it was taken from.
    index: Ignored,
    key: String,
    head: String,
    /// For a map, each has two.
    items: Vec<Vec<Model>>,
}

#[derive(Clone, Debug)]
struct Ignored(usize);

impl PartialEq for Ignored {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Model {
    fn of(node: Node<'_>) -> Self {
        let head = match node.value() {
            // An edit may turn one into the other.
            Value::Tuple | Value::Struct => format!("{}()", node.name()),
            Value::List | Value::Map => format!("{:?}", node.value()),
            _ => node.source().into(),
        };
        let nodes: Vec<_> = node.items().map(Self::of).collect();
        let items = nodes.chunks(if node.value() == Value::Map { 2 } else { 1 }).map(<[_]>::to_vec).collect();
        Self { index: Ignored(node.index()), key: node.key().into(), head, items }
    }

    fn find(&mut self, index: usize) -> Option<&mut Self> {
        if self.index.0 == index {
            Some(self)
        } else {
            self.items.iter_mut().flatten().find_map(|item| item.find(index))
        }
    }
}

/// Inserts, removes or moves an item, as `choose` picks numbers below a bound. The values must change as asked and no further.
/// Gives whether the edit could be made.
pub fn check_item_edit(tree: &mut Tree, mut choose: impl FnMut(usize) -> usize) -> bool {
    let is_container =
        |node: &Node<'_>| matches!(node.value(), Value::Tuple | Value::Struct | Value::List | Value::Map);
    let containers: Vec<_> = nodes(tree).filter(is_container).collect();
    if containers.is_empty() || !tree.errors().is_empty() {
        return false;
    }
    let mut model = Model::of(tree.root());
    let node = containers[choose(containers.len())];
    let items = &mut model.find(node.index()).unwrap().items;
    let position = choose(items.len() + 1);
    let mut keeps_comments = true;
    let edit = match choose(4) {
        0 => {
            let value = ["7", "(\n  a: \"b\n\",\n)", "/* c */ X /* d */", "// c\n[] // d"][choose(4)];
            let (item, wrapped) = match node.value() {
                Value::Struct => (format!("added: {value}"), format!("(added: {value}\n)")),
                Value::Map => (format!("0: {value}"), format!("{{0: {value}\n}}")),
                _ => (value.into(), format!("[{value}\n]")),
            };
            items.insert(position, Model::of(Tree::parse(wrapped).root()).items.remove(0));
            node.insert(position, &item)
        }
        _ if position == items.len() => {
            assert_eq!(node.remove(position), Err(EditError::BadPosition));
            return false;
        }
        1 => {
            keeps_comments = false;
            items.remove(position);
            node.remove(position)
        }
        way => {
            let target = if way == 2 { node } else { containers[choose(containers.len())] };
            let item = items.remove(position);
            let is_same = target.index() == node.index();
            let Some(destination) = model.find(target.index()) else {
                assert_eq!(node.move_item(position, target, 0), Err(EditError::BadTarget));
                return false;
            };
            let to = choose(destination.items.len() + 1 + usize::from(is_same));
            destination.items.insert(to - usize::from(is_same && to > position), item);
            node.move_item(position, target, to)
        }
    };
    let edit = match edit {
        Err(EditError::WrongKind | EditError::RepeatedField) => return false,
        edit => edit.unwrap(),
    };
    let before = tree.text().to_owned();
    check_apply(tree, &edit, Options::default());
    let after = tree.text();
    assert_eq!(tree.errors(), [], "{before:?} became {after:?}");
    assert!(Model::of(tree.root()) == model, "{before:?} became {after:?}");
    let slashes = |text: &str| text.matches('/').count();
    assert!(!keeps_comments || slashes(after) >= slashes(&before), "{before:?} became {after:?}");
    true
}

/// Asks `ron` for the type that a node has, and fails unless it gives the node's value.
#[derive(Clone, Copy)]
struct Expected<'t>(Node<'t>);

/// The same for an identifier.
struct Word<'t>(&'t str);

fn require<E: de::Error>(is_same: bool, found: impl fmt::Debug) -> Result<(), E> {
    if is_same { Ok(()) } else { Err(E::custom(format!("it is {found:?}"))) }
}

impl<'de> DeserializeSeed<'de> for Word<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, ron: D) -> Result<(), D::Error> {
        ron.deserialize_identifier(self)
    }
}

impl Visitor<'_> for Word<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<(), E> {
        require(word == self.0, word)
    }
}

impl<'de> DeserializeSeed<'de> for Expected<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, ron: D) -> Result<(), D::Error> {
        match self.0.value() {
            _ if !self.0.name().is_empty() => ron.deserialize_enum("", &[], self),
            Value::Tuple => ron.deserialize_tuple(0, self),
            Value::Struct => ron.deserialize_struct("", &[], self),
            Value::List => ron.deserialize_seq(self),
            Value::Map => ron.deserialize_map(self),
            Value::Range => ron.deserialize_any(IgnoredAny).map(drop),
            _ => ron.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Expected<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        require(self.0.value() == Value::Bool(value), value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.visit_i128(value.into())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.visit_i128(value.into())
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<(), E> {
        require(self.0.value() == Value::Integer(value), value)
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<(), E> {
        require(self.0.value() == i128::try_from(value).map_or(Value::LargeInteger(value), Value::Integer), value)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        let is_same = |ours: f64| ours.to_bits() == value.to_bits() || (ours.is_nan() && value.is_nan());
        require(matches!(self.0.value(), Value::Float(ours) if is_same(ours)), value)
    }

    fn visit_char<E: de::Error>(self, value: char) -> Result<(), E> {
        require(self.0.value() == Value::Char(&value.to_string()), value)
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<(), E> {
        require(self.0.value() == Value::Text(value), value)
    }

    fn visit_bytes<E: de::Error>(self, value: &[u8]) -> Result<(), E> {
        require(self.0.value() == Value::Bytes(value), value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        for item in self.0.items() {
            require(elements.next_element_seed(Expected(item))?.is_some(), "shorter")?;
        }
        require(elements.next_element::<IgnoredAny>()?.is_none(), "longer")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let mut items = self.0.items();
        while let Some(item) = items.next() {
            let (key, value) = match self.0.value() {
                Value::Map => (entries.next_key_seed(Expected(item))?, items.next().unwrap()),
                _ => (entries.next_key_seed(Word(item.key()))?, item),
            };
            require(key.is_some(), "shorter")?;
            entries.next_value_seed(Expected(value))?;
        }
        require(entries.next_key::<IgnoredAny>()?.is_none(), "longer")
    }

    fn visit_enum<A: EnumAccess<'de>>(self, access: A) -> Result<(), A::Error> {
        let ((), variant) = access.variant_seed(Word(self.0.name()))?;
        match self.0.value() {
            Value::Tuple => variant.tuple_variant(0, self),
            Value::Struct => variant.struct_variant(&[], self),
            _ => variant.unit_variant(),
        }
    }
}
