import { Role } from "@patchlane/client/service";
import { useQuery } from "@tanstack/react-query";
import { LogOut } from "lucide-react";
import { type ReactNode, useLayoutEffect } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { queries } from "./api/client";
import { CallerContext, loadSession, signOut, useCaller } from "./api/session";
import { IncidentPage } from "./incident/IncidentPage";
import { ReplayPage } from "./incident/ReplayPage";
import { BenchmarkPage } from "./pages/BenchmarkPage";
import { BenchmarksPage } from "./pages/BenchmarksPage";
import { FindingPage } from "./pages/FindingPage";
import { IncidentsPage } from "./pages/IncidentsPage";
import { ScenarioPage } from "./pages/ScenarioPage";
import { SignInPage } from "./pages/SignInPage";
import { Liveness } from "./ui/Liveness";
import { Boundary, Loaded, NotFound } from "./ui/States";
import { ThemeButton } from "./ui/Theme";

// A sign-in link pasted into an open tab changes only the fragment.
addEventListener("hashchange", () => {
  if (location.hash.startsWith("#signin=")) void queries.resetQueries();
});

export function App() {
  const session = useQuery({
    queryKey: ["caller"],
    queryFn: loadSession,
    // This is how a page that asks for nothing else learns that the server has gone.
    refetchInterval: ({ state }) => (state.data?.caller ? 3000 : false),
  });
  return (
    <CallerContext value={session.data?.caller}>
      <Shell>
        <Loaded query={session}>
          {({ caller, problem }) => (caller ? <Routes key={caller.name} /> : <SignInPage problem={problem} />)}
        </Loaded>
      </Shell>
    </CallerContext>
  );
}

function Routes() {
  return (
    <Switch>
      <Route path="/" component={IncidentsPage} />
      <Route path="/incidents/:id">{({ id }) => <IncidentPage id={id} />}</Route>
      <Route path="/incidents/:id/replay">{({ id }) => <ReplayPage id={id} />}</Route>
      <Route path="/scenario" component={ScenarioPage} />
      <Route path="/finding" component={FindingPage} />
      <Route path="/benchmarks" component={BenchmarksPage} />
      <Route path="/benchmarks/:id">{({ id }) => <BenchmarkPage id={id} />}</Route>
      <Route path="/signin">
        <SignInPage />
      </Route>
      <Route component={NotFound} />
    </Switch>
  );
}

function Shell({ children }: { children: ReactNode }) {
  const [path] = useLocation();
  const caller = useCaller();
  // Before any page's own effect, which may go back to where its reader was.
  useLayoutEffect(() => {
    scrollTo(0, 0);
  }, [path]);
  const tab = (href: string, name: string, prefix = href) => (
    <Link href={href} aria-current={path === href || path.startsWith(prefix) ? "page" : undefined}>
      {name}
    </Link>
  );
  return (
    <>
      <header className="top-bar">
        <a className="skip" href="#main">
          Skip to the content
        </a>
        <Link href="/" className="brand">
          <img src="/icon.svg" alt="" width={24} height={24} />
          Patchlane
        </Link>
        {caller.role !== Role.UNSPECIFIED && (
          <nav aria-label="Pages">
            {tab("/", "Incidents", "/incidents")}
            {caller.canView && tab("/scenario", "Scenario")}
            {caller.canRaise && tab("/finding", "New finding")}
            {caller.canView && tab("/benchmarks", "Benchmarks")}
          </nav>
        )}
        <div className="account">
          <Account />
          <ThemeButton />
        </div>
      </header>
      <main id="main" tabIndex={-1}>
        <Liveness />
        <Boundary key={path}>{children}</Boundary>
      </main>
    </>
  );
}

function Account() {
  const { name, role, isVisitor } = useCaller();
  if (role === Role.UNSPECIFIED) return null;
  if (isVisitor) {
    return (
      <>
        <span className="muted">Public demo</span>
        <Link href="/signin">Sign in</Link>
      </>
    );
  }
  return (
    <>
      <span className="who">
        {name} <span className="muted">{Role[role].toLowerCase()}</span>
      </span>
      <button className="quiet" onClick={signOut} aria-label="Sign out" title="Sign out">
        <LogOut />
      </button>
    </>
  );
}
