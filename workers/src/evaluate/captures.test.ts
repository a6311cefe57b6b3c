import { CAPTURES_FOLDER } from '@podpath/engine/testing';
import { captureToReports, readCapture } from '@podpath/snapshot/capture';
import { afterAll, expect, it } from 'vitest';
import { openTestService } from '../testing/index.ts';

const service = await openTestService();
afterAll(service.close);

it('answers a question that follows a push with the health of that capture', async () => {
  const prod = await service.newCluster();
  for (const report of captureToReports(readCapture(`${CAPTURES_FOLDER}/routes-lost`))) await prod.send(report);
  const [health] = await Promise.all([prod.get('health'), prod.evaluate()]);
  expect(health).toMatchObject({ status: 'broken', pending: false });
});

it("shows a capture's probes in the metrics, and no latency", async () => {
  const prod = await service.newCluster();
  await prod.push('multicloud-fixed', service.clock.now);
  const { body } = await prod.call('GET', '/v1/metrics');
  expect(body).toContain('podpath_probe_success_ratio{cluster="prod",node="vps-001",kind="pod"} 1\n');
  expect(body).not.toContain('podpath_pod_latency_seconds{');
});
