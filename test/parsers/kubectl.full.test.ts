import { afterAll, beforeAll, expect, it } from 'vitest';
import { captureOf } from '../../packages/snapshot/src/testing/captures.ts';
import { Cluster, dualStack, Lab, NEEDS_CLUSTER } from '../lab/index.ts';
import { describeWith } from '../support/requirements.ts';

describeWith(NEEDS_CLUSTER, 'what kubectl prints', () => {
  const lab = new Lab();
  let cluster: Cluster;
  const read = async (command) => captureOf({ 'cluster/saved': await cluster.kubectl(command.split(' ')) }).cluster;

  beforeAll(async () => {
    cluster = await Cluster.start(lab, dualStack(2));
  });
  afterAll(() => lab.close());

  it('gives the same facts as JSON and as YAML', async () => {
    const kinds = 'nodes,pods,daemonsets,services,endpointslices,configmaps,namespaces,servicecidrs';
    const facts = await read(`get ${kinds} -A -o json`);
    expect(facts.info).toEqual([{ uid: expect.any(String), serviceCidrs: [expect.any(String), expect.any(String)] }]);
    expect(await read(`get ${kinds} -A -o yaml`)).toEqual(facts);
  });

  it('gives all but the id of a node in its description', async () => {
    const { nodes } = await read('get nodes -o json');
    expect((await read('describe nodes')).nodes).toEqual(nodes.map((node) => ({ ...node, uid: undefined })));
  });

  it.each(['', ' -o wide', ' -o wide --show-labels'])('gives a part of them in tables%s', async (options) => {
    const whole = await read('get nodes,pods,services -A -o json');
    const part = await read(`get nodes,all,endpointslices -A${options}`);
    expect(whole.nodes).toMatchObject(part.nodes.map(({ name, ready, versions }) => ({ name, ready, versions })));
    expect(whole.pods).toMatchObject(
      part.pods.map(({ name, status, ready, ips }) => ({ name, status, ready, ips: expect.arrayContaining(ips) })),
    );
    expect(whole.services).toMatchObject(part.services.map(({ name, type, ports }) => ({ name, type, ports })));
  });
});
