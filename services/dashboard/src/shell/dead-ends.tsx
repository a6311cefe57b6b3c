import { Signpost } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useRouteError } from 'react-router';
import { PageHead } from '../ui/layout.tsx';
import { Empty, Failure } from '../ui/states.tsx';

export function NoSuchPage(): ReactNode {
  return (
    <>
      <PageHead title="Not found" />
      <div className="card">
        <Empty icon={Signpost} title="There is no page at this address">
          <Link to="/">Go to the fleet</Link>
        </Empty>
      </div>
    </>
  );
}

/** Most often a tab that was left open through an upgrade of podpath, which a reload cures. */
export function Crashed(): ReactNode {
  const error = useRouteError();
  return (
    <main>
      <PageHead title="This page could not be shown" />
      <Failure error={error instanceof Error ? error : new Error(String(error))} retry={() => location.reload()} />
    </main>
  );
}
