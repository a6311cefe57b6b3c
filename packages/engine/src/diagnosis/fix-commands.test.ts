// Fixes are built from names that users chose. A real shell checks that those stay text.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { someOf } from '../testing/effort.ts';
import { CAPTURE_NAMES, capture, cutOff, editRules } from '../testing/index.ts';

const HOSTILE_NAMES = [
  '__proto__',
  'constructor',
  '-rf',
  'a b',
  "o'clock",
  '$(touch owned)',
  '`touch owned`',
  "';touch owned;'",
  '";touch owned;"',
  'x\ntouch owned',
  '<b>ü</b>',
  '$&',
];

function rewrite(cluster, change) {
  const rewritten = (value) =>
    JSON.parse(JSON.stringify(value), (key, item) => (typeof item === 'string' ? change(item, key) : item));
  cluster.cluster &&= rewritten(cluster.cluster);
  cluster.nodes = new Map([...cluster.nodes].map(([name, data]) => [change(name, 'node'), rewritten(data)]));
  return cluster;
}

function renamed(cluster, names) {
  const renaming = new Map(cluster.view().nodes.map(({ name }, index) => [name, names[index]]));
  rewrite(cluster, (text, key) => (['node', 'name', 'from', 'to'].includes(key) && renaming.get(text)) || text);
  return cluster;
}

function shellScriptOf(cluster) {
  const view = cluster.view();
  const isWindows = (node) => view.node(node)?.os === 'windows';
  const steps = cluster.diagnose().findings.flatMap(({ fix }) => fix);
  return steps
    .flatMap((step) => (step.nodes?.some(isWindows) ? [] : [...step.commands, ...(step.undo ?? [])]))
    .join('\n');
}

/** Runs a script in which no program exists but one, `touch`, which only text that escaped its quotes would call. */
function escapes(script) {
  if (!script.includes('touch')) return false;
  const folder = mkdtempSync(join(tmpdir(), 'podpath-fix-'));
  // Without its redirections to absolute paths, the script can write only in the folder.
  const confined = script.replaceAll(/>>? *'?\/[\w./-]*'?/g, '');
  spawnSync('/bin/sh', [], {
    input: `touch() { : > owned; }\n${confined}`,
    cwd: folder,
    env: { PATH: folder },
    timeout: 10_000,
  });
  const found = existsSync(join(folder, 'owned'));
  rmSync(folder, { recursive: true });
  return found;
}

const rulesOf = (cluster) => cluster.alarms().map(({ rule, nodes }) => [rule, nodes.length]);

const FAULTY = CAPTURE_NAMES.filter((name) => capture(name).alarms().length > 0);

describe('node names in a fix', () => {
  it.each(someOf(FAULTY))('stay text, and change no verdict, in %s', (name) => {
    const property = fc.property(fc.shuffledSubarray(HOSTILE_NAMES, { minLength: 5 }), (names) => {
      const cluster = renamed(capture(name), names);
      const script = shellScriptOf(cluster);

      expect(rulesOf(cluster)).toEqual(rulesOf(capture(name)));
      expect(spawnSync('/bin/sh', ['-n'], { input: script, encoding: 'utf8' })).toMatchObject({ status: 0 });
      expect(escapes(script)).toBe(false);
    });
    fc.assert(property, { numRuns: 2, endOnFailure: true });
  });
});

describe('text in a firewall', () => {
  it('would be noticed if it escaped', () => {
    expect(escapes('echo $(touch owned)')).toBe(true);
  });

  it("stays text in a fix, as a rule's comment and as a chain's name", () => {
    const chain = '$(touch);touch';
    const rules = ['-m comment --comment "\'; touch owned; `touch owned`" -j DROP'];
    // The fix goes into the caller of the chain that drops, so the caller has the hostile name.
    const cluster = capture('host-gw').add(
      'pi-2',
      'iptables',
      { table: 'filter', name: chain, rules: ['-i cni0 -j refuse', '-j refuse'] },
      { table: 'filter', name: 'refuse', rules },
    );
    cutOff(
      editRules(cluster, 'pi-2', 'filter', 'FORWARD', () => [`-j ${chain}`]),
      'pi-2',
    );

    expect(shellScriptOf(cluster)).toContain(chain);
    expect(escapes(shellScriptOf(cluster))).toBe(false);
  });
});
