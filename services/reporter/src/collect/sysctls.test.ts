import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { highestPodFilter } from './sysctls.ts';

function filterAmong(devices: Record<string, number>) {
  const folder = mkdtempSync(join(tmpdir(), 'podpath-sysctls-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [device, value] of Object.entries(devices)) {
    mkdirSync(join(folder, device));
    writeFileSync(join(folder, device, 'rp_filter'), `${value}\n`);
  }
  return highestPodFilter(folder);
}

it("sums up the filter on Cilium's pods in one value, whichever pods there are", () => {
  expect(filterAmong({ eth0: 2, lxcbr0: 2, veth1: 1, lxc01ab: 0 })).toBe('0');
  expect(filterAmong({ lxc02cd: 0, lxc03ef: 0 })).toBe('0');
  expect(filterAmong({ lxc01ab: 0, lxc02cd: 2, lxc03ef: 0 })).toBe('2');
  expect(filterAmong({ eth0: 2 })).toBeUndefined();
});
