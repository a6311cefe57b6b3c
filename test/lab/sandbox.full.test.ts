import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { describeWith } from '../support/requirements.ts';
import { Lab, NEEDS_NETWORK, waitFor } from './index.ts';
import { runConfined } from './sandbox/confined.ts';

describeWith(NEEDS_NETWORK, "the lab's namespaces", () => {
  const lab = new Lab();
  afterAll(() => lab.close());

  it("have no link to this machine's network, and files of their own", async () => {
    const machine = await lab.namespace('machine');
    await machine.write('/etc/podpath-lab-test', 'private');

    expect(JSON.parse(await machine.run(['ip', '-json', 'link'])).map((link) => link.ifname)).toEqual(['lo']);
    expect(await machine.read('/etc/podpath-lab-test')).toBe('private');
    expect(existsSync('/etc/podpath-lab-test')).toBe(false);
  });

  it('let a test be a server inside, and reach one from outside', async () => {
    const doorway = lab.doorway(await lab.namespace('machine'));
    await doorway.listen(
      createServer((_, response) => response.end('inside')),
      '127.0.0.1',
      80,
    );

    const response = await fetch(`http://127.0.0.1:${await doorway.forward('127.0.0.1', 80)}`);

    expect(await response.text()).toBe('inside');
  });

  it("keep a fix away from this machine's files and kernel-wide settings", async () => {
    const own = ['/etc', '/run', '/proc/sys/net/ipv4/ip_forward'];
    const shared = [
      import.meta.dirname,
      '/usr',
      '/proc/sys/vm/swappiness',
      '/proc/sys/net/netfilter/nf_conntrack_max',
      '/sys/class',
    ];
    const script = `for path in ${[...own, ...shared].join(' ')}; do test ! -w $path || echo $path; done; grep CapEff /proc/self/status`;

    const { stdout, stderr } = await runConfined(await lab.namespace('machine'), script);

    const onlyNetAdminAndNetRaw = 'CapEff:\t0000000000003000';
    expect(stdout.trim().split('\n'), stderr).toEqual([...own, onlyNetAdminAndNetRaw]);
  });

  it('vanish, with their programs, when the run that made them is killed', async () => {
    const script = `
      const { Lab } = await import(${JSON.stringify(join(import.meta.dirname, 'sandbox/lab.ts'))});
      const lab = new Lab();
      const pod = await lab.namespace('pod', await lab.namespace('machine'));
      console.log((await pod.start('sleep', ['sleep', '600'])).pid);`;
    const run = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script]);
    const pid = Number(await once(run.stdout, 'data'));
    expect(readlinkSync(`/proc/${pid}/ns/net`)).not.toBe(readlinkSync('/proc/self/ns/net'));

    run.kill('SIGKILL');

    await waitFor('its program to end', () => !existsSync(`/proc/${pid}`));
  });
});
