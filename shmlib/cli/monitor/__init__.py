"""`shmlib monitor`: has the structure changed since a baseline period?"""
