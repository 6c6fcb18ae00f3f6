//! Downloads files from the package indexes that pip is configured to use, with the simple repository protocol.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use oxiri::Iri;
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, ResponseExt};

use crate::Environment;

const DEFAULT_INDEX: &str = "https://pypi.org/simple";
const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Indexes {
    agent: Agent,
    urls: Vec<String>,
}

impl Indexes {
    pub(crate) fn configured(environment: Environment<'_>) -> Result<Indexes> {
        // ring builds much faster than the default provider. An error means that a provider is already installed.
        #[allow(deprecated, reason = "it lacks post-quantum key exchange, which public, pinned downloads can spare")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let files = configuration(environment);
        let setting = |name: &str| {
            let variable = environment(&format!("PIP_{}", name.to_uppercase().replace('-', "_")));
            let in_section = |section: &str| files.get(&(section.to_owned(), name.to_owned())).cloned();
            let value = variable.map(|value| value.to_string_lossy().into_owned());
            value.or_else(|| in_section("install")).or_else(|| in_section("global"))
        };
        let mut urls = vec![setting("index-url").unwrap_or(DEFAULT_INDEX.to_owned())];
        urls.extend(setting("extra-index-url").unwrap_or_default().split_whitespace().map(str::to_owned));

        let mut config =
            Agent::config_builder().timeout_connect(Some(TIMEOUT)).timeout_recv_response(Some(3 * TIMEOUT));
        let bundle = || ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"].into_iter().find_map(environment);
        if let Some(path) = setting("cert").map(Into::into).or_else(bundle).map(PathBuf::from) {
            let pem = fs::read(&path).with_context(|| format!("cannot read the certificates in {}", path.display()))?;
            let certificates = ureq::tls::parse_pem(&pem).filter_map(|item| match item {
                Ok(PemItem::Certificate(certificate)) => Some(certificate),
                _ => None,
            });
            config = config.tls_config(TlsConfig::builder().root_certs(RootCerts::from(certificates)).build());
        }
        if let Some(proxy) = setting("proxy") {
            config = config.proxy(Some(ureq::Proxy::new(&proxy).context("pip's proxy setting is not valid")?));
        }
        Ok(Indexes { agent: config.build().into(), urls })
    }

    /// Opens a file of a project, from the first index that lists it.
    pub(crate) fn open(&self, project: &str, file: &str) -> Result<impl Read + use<>> {
        let mut failures = Vec::new();
        for index in &self.urls {
            match self.link(index, project, file).and_then(|url| Ok(self.agent.get(url).call()?)) {
                Ok(response) => return Ok(response.into_body().into_reader()),
                Err(error) => failures.push(format!("{}: {error:#}", without_credentials(index))),
            }
        }
        bail!("{}", failures.join("; "))
    }

    fn link(&self, index: &str, project: &str, file: &str) -> Result<String> {
        let url = format!("{}/{project}/", index.trim_end_matches('/'));
        let mut response = self.agent.get(url).header("Accept", "text/html").call()?;
        let page = response.body_mut().read_to_string()?;
        let links = page.split("href=").skip(1).filter_map(|rest| rest.split(['"', '\'', '#']).nth(1));
        let is_wanted = |link: &&str| link.split('?').next().and_then(|path| path.rsplit('/').next()) == Some(file);
        let link = links.into_iter().find(is_wanted).context("the index does not list this file")?;
        Ok(Iri::parse(response.get_uri().to_string())?.resolve(&link.replace("&amp;", "&"))?.into_inner())
    }
}

fn without_credentials(url: &str) -> String {
    match (url.split_once("://"), url.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, rest))) => format!("{scheme}://{rest}"),
        _ => url.to_owned(),
    }
}

/// pip's configuration files, merged in pip's order, by section and key.
fn configuration(environment: Environment<'_>) -> HashMap<(String, String), String> {
    let under = |name, rest| environment(name).map(|directory| Path::new(&directory).join(rest));
    let explicit = environment("PIP_CONFIG_FILE").map(PathBuf::from);
    let mut settings = HashMap::new();
    if explicit.as_deref() == Some(Path::new("/dev/null")) {
        return settings;
    }
    let system = environment("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg".into());
    let mut files: Vec<_> = std::env::split_paths(&system).map(|directory| directory.join("pip/pip.conf")).collect();
    files.push("/etc/pip.conf".into());
    if !explicit.as_ref().is_some_and(|file| file.exists()) {
        files.extend(under("HOME", ".pip/pip.conf"));
        files.extend(under("XDG_CONFIG_HOME", "pip/pip.conf").or_else(|| under("HOME", ".config/pip/pip.conf")));
    }
    files.extend(under("VIRTUAL_ENV", "pip.conf").into_iter().chain(explicit));
    for text in files.iter().filter_map(|file| fs::read_to_string(file).ok()) {
        let mut key = (String::new(), String::new());
        for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
            if line.starts_with([' ', '\t']) && !key.1.is_empty() {
                settings.entry(key.clone()).or_default().push_str(line);
            } else if let Some(section) = line.trim().strip_prefix('[') {
                key = (section.trim_end_matches(']').to_owned(), String::new());
            } else if let Some((name, value)) = line.split_once(['=', ':']) {
                key.1 = name.trim().to_lowercase().replace('_', "-");
                settings.insert(key.clone(), value.trim().to_owned());
            }
        }
    }
    settings
}
