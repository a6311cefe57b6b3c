import { expect, it } from 'vitest';
import { captureOf, filesOf } from '../../testing/captures.ts';

const files = filesOf('cilium-real-apps');
const workloadsIn = (...names) =>
  captureOf(Object.fromEntries(names.map((name) => [`cluster/${name}.json`, files[`cluster/${name}.json`]]))).cluster
    .workloads;

it('knows a pod by its CiliumEndpoint as by its own object', () => {
  const inShop = (name) => workloadsIn(name).filter(({ namespace }) => namespace === 'shop');
  const withNamedPorts = inShop('pods').map((pod) => ({ ...pod, ports: pod.ports?.filter(({ name }) => name) }));
  expect(withNamedPorts).toHaveLength(3);
  expect(inShop('ciliumendpoints')).toMatchObject(withNamedPorts.map(({ ports, ...pod }) => pod));
  expect(inShop('ciliumendpoints')[0].ports).toEqual(expect.arrayContaining(withNamedPorts[0].ports));
});

it('prefers the pods', () => {
  expect(workloadsIn('pods', 'ciliumendpoints')).toEqual(workloadsIn('pods'));
});
