server: 192.0.2.1:15002
server-name: controller.lab
int: {listen: ":32766", sources: [127.0.0.1, 10.1.0.1, 10.1.0.11, 10.1.0.12]}
probation: 45s
bmp: true
