"""Drives the chassis locator LED through SONiC's platform API. Arguments: on|off|blink SECONDS."""
import sys
import time

NO_LOCATOR = 3


def main(pattern: str, seconds: int) -> int:
    try:
        from sonic_platform.platform import Platform
        set_locator = Platform().get_chassis().set_uid_led
        if not set_locator("off" if pattern == "off" else "blue"):
            return NO_LOCATOR
    except (ImportError, AttributeError, NotImplementedError):
        return NO_LOCATOR
    if pattern == "blink":
        for colour in ["blue", "off"] * seconds:
            set_locator(colour)
            time.sleep(0.5)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2])))
