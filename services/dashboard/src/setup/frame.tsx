import { Lock } from 'lucide-react';
import type { ReactNode } from 'react';
import { NavLink, Outlet } from 'react-router';
import { useMe } from '../api/queries.ts';
import { PageHead } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';

export function NeedsKey({ kind }: { kind: string }): ReactNode {
  return (
    <div className="card">
      <Empty icon={Lock} title={`This needs ${kind}`}>
        <p>Sign out, and sign in with one.</p>
      </Empty>
    </div>
  );
}

export function SetupFrame(): ReactNode {
  return (
    <>
      <PageHead title="Set-up" />
      <nav className="tabs" aria-label="Set-up">
        <NavLink to="cluster">Add a cluster</NavLink>
        <NavLink to="channels">Channels</NavLink>
        <NavLink to="routing">Routing</NavLink>
        <NavLink to="deliveries">Deliveries</NavLink>
        <NavLink to="keys">Keys</NavLink>
        <NavLink to="people">People</NavLink>
        <NavLink to="audit">Audit log</NavLink>
      </nav>
      <Loaded query={useMe()}>{() => <Outlet />}</Loaded>
    </>
  );
}
