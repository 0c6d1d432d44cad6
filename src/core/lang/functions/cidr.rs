//! Functions over IP addresses and prefixes.

use super::{Args, BadArgument, CallResult, Flavor, Function, Gives, Id, Param::*, function};
use crate::base::source::Text;
use crate::lang::value::Value;
use dashu_int::IBig;
use ecow::eco_format;
use std::net::Ipv6Addr;

pub const ALL: &[Function] = &[
    function(Id::CidrContains, &[String, String], Gives::Bool, |a| {
        with_network(a, contains)
    })
    .only(Flavor::OpenTofu),
    function(Id::CidrHost, &[String, Number], Gives::String, |a| {
        with_network(a, host)
    }),
    function(Id::CidrNetmask, &[String], Gives::String, |a| {
        with_network(a, netmask)
    }),
    function(
        Id::CidrSubnet,
        &[String, Number, Number],
        Gives::String,
        |a| with_network(a, subnet),
    ),
    function(Id::CidrSubnets, &[String], Gives::Strings, |a| {
        with_network(a, subnets)
    })
    .variadic(Number),
];

#[derive(Clone, Copy)]
struct Network {
    first: u128,
    prefix: u32,
    /// 32 or 128.
    bits: u32,
}

/// The engines allow leading zeros, and read them as decimal.
fn decimal(digits: &[u8]) -> Option<u32> {
    digits.first()?;
    digits.iter().try_fold(0u32, |number, &digit| {
        number
            .checked_mul(10)?
            .checked_add(char::from(digit).to_digit(10)?)
    })
}

fn ones(bits: u32) -> u128 {
    u128::MAX.checked_shr(128 - bits).unwrap_or(0)
}

impl Network {
    fn address(text: &str) -> Option<Network> {
        if text.as_bytes().contains(&b':') {
            return Some(Network {
                first: text.parse::<Ipv6Addr>().ok()?.into(),
                prefix: 128,
                bits: 128,
            });
        }
        let mut parts = text
            .as_bytes()
            .split(|&byte| byte == b'.')
            .map(|part| u8::try_from(decimal(part)?).ok());
        let octets = [
            parts.next()??,
            parts.next()??,
            parts.next()??,
            parts.next()??,
        ];
        parts.next().is_none().then(|| Network {
            first: u32::from_be_bytes(octets).into(),
            prefix: 32,
            bits: 32,
        })
    }

    fn parse(text: &str) -> Option<Network> {
        let (address, prefix) = text.split_once('/')?;
        let address = Network::address(address)?;
        let prefix = decimal(prefix.as_bytes()).filter(|&prefix| prefix <= address.bits)?;
        Some(Network {
            first: address.first & !ones(address.bits - prefix),
            prefix,
            ..address
        })
    }

    fn host_mask(self) -> u128 {
        ones(self.bits - self.prefix)
    }

    fn holds(self, address: u128) -> bool {
        address & !self.host_mask() == self.first
    }

    fn ip(self, address: u128) -> Text {
        if self.bits != 32 {
            return eco_format!("{}", Ipv6Addr::from(address).to_canonical());
        }
        let mut text = Text::new();
        for octet in (address as u32).to_be_bytes() {
            if !text.is_empty() {
                text.push('.');
            }
            text.push_str(itoa::Buffer::new().format(octet));
        }
        text
    }

    fn value(self) -> Value {
        Value::string(eco_format!("{}/{}", self.ip(self.first), self.prefix))
    }
}

/// Go reads IPv4 inside IPv6, and over-long groups, by rules of its own.
fn is_exotic(text: &str) -> bool {
    if !text.as_bytes().contains(&b':') {
        return false;
    }
    let address = text.split('/').next().unwrap_or_default();
    let is_mapped = || {
        address
            .parse::<Ipv6Addr>()
            .is_ok_and(|parsed| parsed.to_ipv4_mapped().is_some())
    };
    let is_padded = |group: &str| group.len() > 4 && group.starts_with('0');
    let is_address_character = |c: char| c.is_ascii_hexdigit() || c == ':' || c == '.';
    address.contains(':')
        && address.chars().all(is_address_character)
        && (address.contains('.') || address.split(':').any(is_padded) || is_mapped())
}

fn with_network(a: &Args<'_>, run: fn(&Args<'_>, Network) -> CallResult) -> CallResult {
    if a.values.iter().filter_map(Value::as_str).any(is_exotic) {
        return Ok(Value::OPAQUE);
    }
    run(
        a,
        Network::parse(a.str(0))
            .ok_or_else(|| a.needs(0, "a CIDR prefix such as `\"10.0.0.0/16\"`"))?,
    )
}

fn integer(a: &Args<'_>, index: usize) -> Result<IBig, BadArgument> {
    a.number(index)
        .as_integer()
        .ok_or_else(|| a.needs(index, "a whole number"))
}

fn contains(a: &Args<'_>, network: Network) -> CallResult {
    let inner = Network::address(a.str(1))
        .or_else(|| Network::parse(a.str(1)))
        .filter(|inner| inner.bits == network.bits);
    let inner = inner.ok_or_else(|| {
        a.needs(1, "an address or a prefix of the same family as {}")
            .with(a[0].clone())
    })?;
    Ok((network.holds(inner.first) && network.holds(inner.first | inner.host_mask())).into())
}

fn host(a: &Args<'_>, network: Network) -> CallResult {
    let number = integer(a, 1)?;
    let number = if number < IBig::ZERO {
        number + network.host_mask() + 1u8
    } else {
        number
    };
    let offset = u128::try_from(number)
        .ok()
        .filter(|&offset| offset <= network.host_mask())
        .ok_or_else(|| {
            let too_small = a
                .needs(0, "a prefix with room for host {}")
                .with(a[1].clone());
            a.needs(1, "a host number that fits in {}")
                .with(a[0].clone())
                .or(too_small)
        })?;
    Ok(Value::string(network.ip(network.first | offset)))
}

fn netmask(a: &Args<'_>, network: Network) -> CallResult {
    if network.bits != 32 {
        return Err(a.needs(0, "an IPv4 prefix"));
    }
    Ok(Value::string(network.ip(!network.host_mask())))
}

/// The prefix length that the argument's further bits lead to.
fn extended(a: &Args<'_>, index: usize, network: Network) -> Result<u32, BadArgument> {
    let room = network.bits - network.prefix;
    let added = u32::try_from(a.whole(index)?)
        .ok()
        .filter(|&added| added <= room)
        .ok_or_else(|| {
            let too_long = a
                .needs(0, "a prefix with room for {} more bits")
                .with(a[index].clone());
            a.needs(index, "{} more bits at most")
                .with(room as usize)
                .or(too_long)
        })?;
    Ok(network.prefix + added)
}

fn subnet(a: &Args<'_>, network: Network) -> CallResult {
    let (added, number) = (a.whole(1)?, integer(a, 2)?);
    // The engines do not check for negative or huge numbers, and give nonsense.
    if added < 0 {
        return Ok(Value::OPAQUE);
    }
    let prefix = extended(a, 1, network)?;
    if number < IBig::ZERO || number > IBig::from(u64::MAX) {
        return Ok(Value::OPAQUE);
    }
    let number = u128::try_from(number)
        .ok()
        .filter(|&number| number <= ones(prefix - network.prefix))
        .ok_or_else(|| {
            let too_few = a.needs(1, "enough bits for subnet {}").with(a[2].clone());
            a.needs(2, "a subnet number that fits in {} bits")
                .with(a[1].clone())
                .or(too_few)
        })?;
    Ok(Network {
        first: network.first | number.checked_shl(network.bits - prefix).unwrap_or(0),
        prefix,
        ..network
    }
    .value())
}

fn subnets(a: &Args<'_>, network: Network) -> CallResult {
    let (mut free, mut found) = (Some(network.first), Vec::new());
    for index in 1..a.values.len() {
        if a.whole(index)? < 1 {
            return Err(a.needs(index, "at least one more bit"));
        }
        let mut subnet = Network {
            prefix: extended(a, index, network)?,
            ..network
        };
        let aligned = free
            .and_then(|free| free.checked_add(subnet.host_mask()))
            .map(|at| at & !subnet.host_mask());
        // The engines take a subnet at address zero for one that has wrapped around.
        subnet.first = aligned
            .filter(|&first| first != 0 && network.holds(first))
            .ok_or_else(|| {
                a.needs(0, "a prefix with room for all the subnets")
                    .or(a.needs(index, "a subnet that fits in what is left"))
            })?;
        free = (subnet.first | subnet.host_mask()).checked_add(1);
        found.push(subnet.value().at(a.origin()));
    }
    Ok(Value::list(crate::lang::value::Type::String, found))
}
