//! Which versions of a Terraform provider suit a published SDK. The facts are in
//! `tables/versions.txt`.

const TABLE: &str = include_str!("../tables/versions.txt");

/// Returns the constraint that a provider must meet to serve this version of the package's SDK.
/// There is none for an unknown package, or for a program that names no version.
pub fn suitable_provider_versions(package: &str, sdk_version: &str) -> Option<&'static str> {
    let major: u64 = sdk_version.trim_start_matches('v').split('.').next()?.parse().ok()?;
    let rows = TABLE.lines().filter_map(parse_row);
    let applicable = rows.filter(|row| row.package == package && row.first_major <= major);
    applicable.max_by_key(|row| row.first_major).map(|row| row.constraint)
}

struct Row {
    package: &'static str,
    first_major: u64,
    constraint: &'static str,
}

/// Returns nothing for a comment or an empty line.
fn parse_row(line: &'static str) -> Option<Row> {
    let (package, rest) = line.split_once(' ')?;
    let (first_major, constraint) = rest.trim_start().split_once(' ')?;
    Some(Row { package, first_major: first_major.parse().ok()?, constraint: constraint.trim() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_sdk_gets_the_major_version_that_it_wraps() {
        assert_eq!(suitable_provider_versions("aws", "7.31.0"), Some("~> 6.0"));
        assert_eq!(suitable_provider_versions("aws", "v6.0.0-alpha.1"), Some("~> 5.0"));
        assert_eq!(suitable_provider_versions("gcp", "12.0.0"), Some(">= 7.0"));
        assert_eq!(suitable_provider_versions("openstack", "3.15.2"), Some("~> 1.0"));
        assert_eq!(suitable_provider_versions("aws", ""), None);
        assert_eq!(suitable_provider_versions("acme", "1.0.0"), None);
    }

    #[test]
    fn every_line_is_about_a_known_package() {
        for line in TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let row = parse_row(line).unwrap();
            assert!(crate::terraform_source(row.package).is_some(), "{line}");
        }
    }
}
