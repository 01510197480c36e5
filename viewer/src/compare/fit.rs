//! Whether a kernel launches on each device, and how its occupancy moves with the size of its blocks.

use analysis::compare::Column;
use analysis::occupancy::Kernel;
use analysis::{DeviceView, units};
use itertools::Itertools;
use schema::catalogue::Unit;
use yew::prelude::*;

use crate::app::Shell;
use crate::view::View;
use crate::widgets::badge;

const MAX_THREADS: u64 = 1024;

/// Each field's id, label, value if it is left empty, unit, and place in the view.
type Field = (
    &'static str,
    &'static str,
    &'static str,
    Unit,
    fn(&mut View) -> &mut String,
);
const FIELDS: [Field; 4] = [
    (
        "threads",
        "Threads in a block",
        "256",
        Unit::Count,
        |view| &mut view.threads,
    ),
    (
        "registers",
        "Registers on NVIDIA",
        "32",
        Unit::Count,
        |view| &mut view.registers,
    ),
    ("vgprs", "VGPRs on AMD", "32", Unit::Count, |view| {
        &mut view.vgprs
    }),
    (
        "shared",
        "Shared memory, such as 48 KiB",
        "0",
        Unit::Bytes,
        |view| &mut view.shared,
    ),
];

pub fn view(shell: &Shell, columns: &[Column], devices: &[Vec<DeviceView>]) -> Html {
    let typed = FIELDS.map(|field| field.4(&mut View::clone(&shell.view)).clone());
    let amount = |(text, (_, label, default, unit, _)): (&String, Field)| {
        let amount = units::parse(if text.is_empty() { default } else { text }, unit)
            .map_err(|problem| format!("{label}: {problem}"))?;
        (0.0..=u32::MAX.into())
            .contains(&amount)
            .then_some(amount.ceil() as u64)
            .ok_or(format!("{label}: it is out of range"))
    };
    let amounts: Result<Vec<_>, _> = typed.iter().zip(FIELDS).map(amount).collect();
    html! {
        <>
            <div class="card fields">
                for (value, (id, label, placeholder, _, field)) in typed.iter().cloned().zip(FIELDS) {
                    <label>{ label }<input {id} {placeholder} {value} oninput={shell.typing(field)} /></label>
                }
            </div>
            { match amounts.as_deref() {
                Ok(&[threads @ (1..), nvidia_registers, amd_registers, shared]) => {
                    let kernel = Kernel { threads, nvidia_registers, amd_registers, shared, amd_scalar_registers: 0 };
                    let cards = (0..columns.len()).map(|at| card(at, &columns[at], devices[at][0], kernel));
                    html!(<div class="cards" id="fits">{for cards}</div>)
                }
                other => {
                    let problem = other.err().map_or("A block has at least one thread.", String::as_str);
                    html!(<p class="caveat" role="status">{problem}</p>)
                }
            } }
        </>
    }
}

fn card(index: usize, column: &Column, device: DeviceView, kernel: Kernel) -> Html {
    let fit = kernel.fit(device);
    let point = |threads: u64, occupancy: f64| {
        (
            34.0 + 276.0 * threads.min(MAX_THREADS) as f64 / MAX_THREADS as f64,
            108.0 - 100.0 * occupancy,
        )
    };
    let curve = (32..=MAX_THREADS).step_by(32).filter_map(|threads| {
        Some(point(
            threads,
            Kernel { threads, ..kernel }.fit(device).occupancy?,
        ))
    });
    let curve = curve.map(|(x, y)| format!("{x:.1},{y:.1}")).join(" ");
    let (x, y) = point(kernel.threads, fit.occupancy.unwrap_or(0.0));
    let blocks = fit.blocks_per_unit.zip(fit.unit).map(|(blocks, unit)| {
        format!(
            "{} on each {unit}. ",
            units::count(blocks as usize, "block")
        )
    });
    let limit = (!fit.limited_by.is_empty())
        .then(|| format!("Limited by {}.", fit.limited_by.iter().join(" and ")));
    html! {
        <section class={format!("card fit series-{}", index % 8)}>
            <h2>{ &column.title }<small>{ column.place() }</small></h2>
            <p class="headline">
                { match (fit.launches, fit.occupancy) {
                (Some(true), Some(share)) => html!(<>{format!("{:.0}%", 100.0 * share)}<small>{"occupancy"}</small></>),
                (Some(false), _) => html!(<span class="worse">{"Does not launch"}</span>),
                _ => badge("unknown"),
            } }
            </p>
            <p>{ blocks }{ limit }</p>
            <p class="quiet">{ fit.note.clone() }</p>
            if !curve.is_empty() {
                <svg viewBox="0 0 324 138" role="img" aria-label="Occupancy by the threads in a block">
                    for share in [0.0, 0.5, 1.0] {
                        <path class="rule" d={format!("M34 {}H310", point(0, share).1)} />
                        <text x="29" y={(point(0, share).1 + 3.0).to_string()} text-anchor="end">
                            { format!("{}%", 100.0 * share) }
                        </text>
                    }
                    for threads in [256, 512, 768, 1024] {
                        <text x={point(threads, 0.0).0.to_string()} y="121" text-anchor="middle">
                            { threads }
                        </text>
                    }
                    <text x="172" y="135" text-anchor="middle">{ "threads in a block" }</text>
                    <polyline points={curve} />
                    <circle cx={x.to_string()} cy={y.to_string()} r="4" />
                </svg>
            }
        </section>
    }
}
