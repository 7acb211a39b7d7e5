import { Moon, Sun, SunMoon } from "lucide-react";
import { useState } from "react";

const key = "patchlane.theme";
const themes = {
  system: { Icon: SunMoon, next: "dark" },
  dark: { Icon: Moon, next: "light" },
  light: { Icon: Sun, next: "system" },
} as const;

function storedTheme(): keyof typeof themes {
  const stored = localStorage.getItem(key);
  return stored === "dark" || stored === "light" ? stored : "system";
}

export function applyTheme() {
  document.documentElement.dataset.theme = storedTheme();
}

export function ThemeButton() {
  const [theme, setTheme] = useState(storedTheme);
  const { Icon, next } = themes[theme];
  function change() {
    localStorage.setItem(key, next);
    applyTheme();
    setTheme(next);
  }
  return (
    <button className="quiet" onClick={change} aria-label={`Theme: ${theme}`} title={`Theme: ${theme}`}>
      <Icon />
    </button>
  );
}
