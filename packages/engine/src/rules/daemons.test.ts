import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { recreatePods } from './daemons.ts';

const KUBECTL = `#!/bin/sh
case "$1 $2" in
  'get pods') printf '%s\\n' 'kube-system agent true DaemonSet' 'podpath probe <none> DaemonSet' 'shop bare <none> <none>' ;;
  'drain node/stuck') exit 1 ;;
  *) echo "$1 $2 $3" >> calls ;;
esac`;

/** What a real shell asks of kubectl when it runs the step. */
function callsOf(nodes) {
  const folder = mkdtempSync(join(tmpdir(), 'podpath-drain-'));
  writeFileSync(join(folder, 'kubectl'), KUBECTL, { mode: 0o755 });
  const input = recreatePods('now', 'Recreate', nodes)[0].commands.join('\n');
  spawnSync('/bin/sh', [], { input, cwd: folder, env: { PATH: `${folder}:/usr/bin:/bin` } });
  const calls = readFileSync(join(folder, 'calls'), 'utf8').trim().split(/ *\n/);
  rmSync(folder, { recursive: true });
  return calls;
}

const turnOf = (node) => [
  `drain node/${node} --ignore-daemonsets`,
  'delete --namespace=podpath pod/probe',
  `uncordon node/${node}`,
];

describe('recreatePods', () => {
  it("drains, and deletes only DaemonSets' pods on the pod network", () => {
    expect(callsOf(['a'])).toEqual(turnOf('a'));
  });

  it('finishes one node before the next, and stops at a drain that fails', () => {
    expect(callsOf(['a', 'b', 'stuck', 'c'])).toEqual([...turnOf('a'), ...turnOf('b')]);
  });

  it('names the cost, and forces nothing', () => {
    const [step] = recreatePods('now', 'Recreate', ['a']);

    expect(step.disruption).toContain('--delete-emptydir-data erases');
    expect(step.commands.join()).not.toMatch(/--force|--disable-eviction/);
  });
});
