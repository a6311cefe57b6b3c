import { rmSync, writeFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { Fleet } from '../fleet/index.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/requirements.ts';
import { startService } from '../support/service.ts';

const MEGABYTES = 100;

describeWith({ root: true, programs: ['unshare', 'mount'] }, 'the embedded database on a full disk', () => {
  it('names the cause, and loses no report once there is room', async () => {
    const disk = scratchFolder('disk');
    const mount = `mount -t tmpfs -o size=${MEGABYTES}m tmpfs "$0" && exec "$@"`;
    const prefix = ['unshare', '--mount', 'sh', '-c', mount, disk];
    const service = await startService('embedded', { prefix, env: { PODPATH_DATA_DIR: `${disk}/data` } });
    onTestFinished(service.close);
    const answers = [];
    const fleet = new Fleet({ urls: [service.url], call: service.call, onAnswer: (_, answer) => answers.push(answer) });
    const cluster = await fleet.addCluster(3);

    const filler = `/proc/${service.processes[0].pid}/root${disk}/filler`;
    expect(() => writeFileSync(filler, Buffer.alloc(MEGABYTES * 2 ** 20))).toThrow('ENOSPC');
    await cluster.nodes[0].reporter.reportNow();
    const refusal = { status: 503, body: { detail: expect.stringContaining('disk is full') } };
    expect([answers.at(-1), await service.call('GET', '/readyz')]).toMatchObject([refusal, refusal]);

    rmSync(filler);
    await fleet.settle();
    expect((await service.call('GET', '/readyz')).status).toBe(200);
  });
});
