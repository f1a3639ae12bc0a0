//! Whether what one step promises is what another asks for.

use super::{Field, Schemas, Type};

/// Ordered from worst to best. The text says where the trouble lies, if that is not at the top.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Never(String),
    /// Some of the values that are promised will be refused.
    Sometimes(String),
    /// As far as the declarations say.
    Always,
}

impl Fit {
    fn within(self, place: &str) -> Fit {
        let explain = |why: String| match why.as_str() {
            "" => format!("they differ in {place}"),
            _ => why,
        };
        match self {
            Fit::Never(why) => Fit::Never(explain(why)),
            Fit::Sometimes(why) => Fit::Sometimes(explain(why)),
            Fit::Always => Fit::Always,
        }
    }
}

impl Type {
    pub fn fit(&self, wanted: &Type, schemas: &Schemas) -> Fit {
        if self == wanted {
            return Fit::Always;
        }
        let never = || Fit::Never(String::new());
        let sometimes = || Fit::Sometimes(String::new());
        match (schemas.shape(self), schemas.shape(wanted)) {
            (Type::Any, _) | (_, Type::Any) => Fit::Always,
            (Type::Union(members), _) => {
                let fits: Vec<_> =
                    members.iter().map(|member| member.fit(wanted, schemas)).collect();
                match (fits.iter().zip(members).min_by_key(|(fit, _)| *fit), fits.iter().max()) {
                    (Some((Fit::Never(_), member)), Some(Fit::Always | Fit::Sometimes(_))) => {
                        Fit::Sometimes(format!("it may be `{member}`"))
                    }
                    (worst, _) => worst.map_or(Fit::Always, |(fit, _)| fit.clone()),
                }
            }
            (Type::Literal(value), _) => match wanted.check(value, schemas, &mut |_, _| true) {
                Ok(()) => Fit::Always,
                Err(_) => never(),
            },
            (given, Type::Union(members)) => {
                members.iter().map(|member| given.fit(member, schemas)).max().unwrap_or_else(never)
            }
            (given, Type::Literal(value)) => match given.check(value, schemas, &mut |_, _| true) {
                Ok(()) => sometimes(),
                Err(_) => never(),
            },
            (Type::Array(given), Type::Array(wanted)) => {
                given.fit(wanted, schemas).within("their items")
            }
            (Type::Object { fields: given, open }, Type::Object { fields: wanted, .. }) => wanted
                .iter()
                .map(|field| fit_field(given, *open, field, schemas))
                .min()
                .unwrap_or(Fit::Always),
            (Type::Number, Type::Integer) => sometimes(),
            (Type::Integer, Type::Number)
            | (Type::String, Type::File | Type::Directory)
            | (Type::File | Type::Directory, Type::String) => Fit::Always,
            (given, wanted) if given == wanted => Fit::Always,
            _ => never(),
        }
    }

    /// The type of the part `key`, or `None` if the declaration rules such a part out.
    pub(crate) fn part(&self, key: &str, schemas: &Schemas) -> Option<Type> {
        match schemas.shape(self) {
            Type::Any => Some(Type::Any),
            Type::Object { fields, open } => {
                let field = fields.iter().find(|field| field.name == key);
                field.map(|field| field.ty.clone()).or(open.then_some(Type::Any))
            }
            Type::Array(item) => key.parse::<usize>().ok().map(|_| (**item).clone()),
            Type::Union(members) => {
                let parts: Vec<_> = members.iter().filter_map(|it| it.part(key, schemas)).collect();
                (!parts.is_empty()).then(|| Type::union(parts))
            }
            _ => None,
        }
    }

    /// The keys that a value of this type is declared to have.
    pub(crate) fn keys<'t>(&'t self, schemas: &'t Schemas) -> Vec<&'t str> {
        match schemas.shape(self) {
            Type::Object { fields, .. } => fields.iter().map(|field| field.name.as_str()).collect(),
            Type::Union(members) => {
                members.iter().flat_map(|member| member.keys(schemas)).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn fit_field(given: &[Field], open: bool, wanted: &Field, schemas: &Schemas) -> Fit {
    let key = format!("the key `{}`", wanted.name);
    match given.iter().find(|field| field.name == wanted.name) {
        Some(field) => match field.ty.fit(&wanted.ty, schemas).within(&key) {
            Fit::Always if field.optional && !wanted.optional => {
                Fit::Sometimes(format!("{key} is optional"))
            }
            fit => fit,
        },
        None if open || wanted.optional => Fit::Always,
        None => Fit::Never(format!("{key} is not promised")),
    }
}
