import { PROBES_PASS } from '@podpath/engine';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { alert, blame, COMMAND, finding, message, PUBLIC_URL } from '../testing/fixtures.ts';
import { fitDigest, renderDigest } from './digest.ts';
import { renderFull } from './render.ts';

const render = (overrides) => renderFull(message({ alert: alert(overrides) }), PUBLIC_URL);

function texts(node) {
  if (typeof node.text === 'string') return [node];
  return (node.elements ?? (node.text ? [node.text] : [])).flatMap(texts);
}

const readable = ({ blocks }) => blocks.flatMap((block) => texts(block).map(({ text }) => text.trimEnd())).join('\n');

const commandsIn = ({ blocks }) =>
  blocks
    .filter((block) => block.elements?.[0].type === 'rich_text_preformatted')
    .flatMap((block) => texts(block)[0].text.split('\n'));

function expectWithinLimits({ text, blocks }) {
  expect(text.length).toBeLessThanOrEqual(4_000);
  expect(JSON.stringify(blocks).length).toBeLessThanOrEqual(12_000);
  expect(blocks.length).toBeLessThanOrEqual(50);
  for (const block of blocks) {
    for (const { text } of texts(block)) {
      expect(text.length).toBeGreaterThan(0);
      expect(text.length).toBeLessThanOrEqual(block.type === 'header' ? 150 : 3_000);
      expect(text.isWellFormed()).toBe(true);
    }
  }
}

it('marks an alternative, and says the usual check once', () => {
  const step = { ...finding().fix[0], verify: PROBES_PASS };
  const fix = [step, { ...step, title: 'Use a VPN', alternative: true }, { ...step, verify: 'It has an address' }];
  const lines = readable(render({ finding: finding({ fix }) })).split('\n');
  expect(lines.filter((line) => /^(Fix now|Or instead|Verify)/.test(line))).toEqual([
    'Fix now: Advertise the public address',
    'Or instead (fix now): Use a VPN',
    'Fix now: Advertise the public address',
    'Verify: It has an address',
    `Verify: ${PROBES_PASS}`,
  ]);
});

it('tells a responder everything in one message, led by the cause, the impact and the first step', () => {
  expect(readable(render(blame))).toMatchInlineSnapshot(`
    "🔴 Critical · prod · endpoint-unreachable
    vps-001 advertises 10.64.212.31, which its peers cannot reach
    Affected
    Pods cannot reach vps-001
    Nodes: vps-001, home-1
    Fix now: Advertise the public address
    Run with kubectl:
    kubectl annotate node 'vps-001' ip='198.51.100.31' && echo "\`date\`" > /tmp/done
    Disruption: None until k3s restarts
    Verify: The incident resolves
    At fault
    vps-001
    Confidence
    confirmed
    Upgrade to blame
    kernel 5.15.0 → 6.8.0
    On vps-001, first seen 2025-12-31 23:00 UTC
    What changed
    • vps-001: flannel.1: MAC changed (2025-12-31 23:01 UTC)
    Evidence
    • home-1: VXLAN does not arrive at 10.64.212.31
    <https://podpath.example/incidents/inc_1|Open in podpath> · Open since 2026-01-01 00:00 UTC"
  `);
});

it('shows the last relevant change when no upgrade is to blame', () => {
  expect(readable(render({ changes: blame.changes }))).toContain('Last relevant change\n• vps-001: flannel.1');
});

it('gives the command exactly as it is to be run, and not once the fault is gone', () => {
  expect(commandsIn(render())).toEqual([COMMAND]);
  expect(commandsIn(render({ resolution: { at: Date.now(), reason: 'recovered' } }))).toEqual([]);
});

it("fits a finding on 500 nodes into Slack's limits, with whole commands and a count of the rest", () => {
  const nodes = Array.from({ length: 500 }, (_, index) => `ip-10-0-0-${index}.eu-west-1.compute.internal`);
  const commands = nodes.map((node) => `kubectl annotate node ${node} key=value`);
  const large = finding({
    nodes,
    impact: { ...finding().impact, nodes },
    evidence: nodes.map((node) => ({ node, text: 'no route' })),
    fix: nodes.map(() => ({ ...finding().fix[0], runOn: 'nodes', nodes, commands })),
  });
  const rendered = render({ finding: large, upgrade: { ...blame.upgrade, nodes } });
  const shown = commandsIn(rendered);
  expectWithinLimits(rendered);
  expect(shown.length).toBeGreaterThan(10);
  expect(shown).toEqual(commands.slice(0, shown.length));
  expect(readable(rendered)).toContain(`has ${500 - shown.length} more commands`);
});

function filledWith(text) {
  const step = { ...finding().fix[0], title: text, commands: [text], disruption: text, verify: text };
  return alert({
    cluster: { id: 'cl_1', name: text, labels: { text } },
    finding: finding({ summary: text, nodes: [text], evidence: [{ text }], toConfirm: text, fix: [step] }),
    changes: [{ ...blame.changes[0], text }],
  });
}

it('stays within the limits whatever the length of the texts', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'grapheme', minLength: 1 }), fc.integer({ min: 1, max: 900 }), (text, times) => {
      expectWithinLimits(render(filledWith(text.repeat(times))));
    }),
  );
});

it("keeps users' text out of every place where Slack reads markup", () => {
  const hostile = message({ alert: filledWith('<!channel> <script> $(reboot) <https://example.com|x>') });
  for (const rendered of [renderFull(hostile, PUBLIC_URL), renderDigest([hostile, hostile], PUBLIC_URL)]) {
    const markup = rendered.blocks.flatMap(texts).filter(({ type }) => type === 'mrkdwn');
    for (const { text } of [rendered, ...markup]) expect(text).not.toMatch(/<(?!https:\/\/podpath\.example[/|])/);
    expect(readable(rendered)).toContain('<!channel> <script> $(reboot)');
  }
});

it.each([1, 30])('links every incident of a digest, within the limits, across %i rules', (rules) => {
  const many = Array.from({ length: 200 }, (_, index) =>
    message({
      alert: alert({
        latestIncidentId: `inc_${index}`,
        cluster: { name: `cluster-${index}`.padEnd(63, 'x') },
        finding: finding({ rule: `rule-${index % rules}` }),
      }),
    }),
  );
  const batch = fitDigest(many);
  const digest = renderDigest(batch, PUBLIC_URL);
  expectWithinLimits(digest);
  expect(batch.length).toBeGreaterThanOrEqual(rules === 1 ? 50 : 10);
  for (const { alert } of batch) expect(readable(digest)).toContain(`/incidents/${alert.latestIncidentId}|`);
});
